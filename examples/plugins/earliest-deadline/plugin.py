"""Starts the job whose deadline is nearest first. Jobs without a deadline come last."""

import math
from datetime import datetime

from scoria import Job, Plugin, Refusal, Vote


def moment(text: str) -> float | None:
    """Seconds since the Unix epoch, if the text is a time with its zone."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time.timestamp() if time.tzinfo else None


class EarliestDeadline(Plugin):
    annotation: str = "example.com/deadline"

    def job_key(self, job: Job) -> float:
        deadline = moment(job.annotation(self.annotation) or "")
        return math.inf if deadline is None else deadline

    def valid(self, job: Job) -> Vote | Refusal:
        text = job.annotation(self.annotation)
        if text is None or moment(text) is not None:
            return Vote.ABSTAIN
        return Refusal(
            "BadDeadline",
            f"the annotation {self.annotation} is {text!r}, which is not a time with its zone",
            advice="Write it as in 2030-01-31T18:00:00Z.",
            until_eased=True,
        )
