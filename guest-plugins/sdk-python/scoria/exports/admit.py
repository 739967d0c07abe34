"""Whether a job may go on."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import admit
from wit.imports.scoria.plugin_v0_1 import types

from ..answers import Refusal, Vote
from ..call import export
from ..families import overridden
from ..job import Job
from ..queue import Queue
from ..resources import Resources
from . import Current, wrong_answer


def _vote(hook: str, *arguments: object) -> admit.Vote | None:
    if hook not in overridden:
        return None
    match getattr(Current.plugin, hook)(*arguments):
        case Vote.ABSTAIN:
            return admit.Vote_Abstain()
        case Vote.PERMIT:
            return admit.Vote_Permit()
        case Vote.LAST_RESORT:
            return admit.Vote_LastResort()
        case Refusal() as refusal:
            return admit.Vote_Reject(types.Refusal(**vars(refusal), lacks=None))
        case other:
            wrong_answer(hook, other, "a Vote or a Refusal")


@admit.guest
class Admit(exports.Admit):
    @export
    def valid(self, job: int) -> admit.Vote | None:
        return _vote("valid", Job(job))

    @export
    def enqueueable(self, job: int) -> admit.Vote | None:
        return _vote("enqueueable", Job(job))

    @export
    def overused(self, queue: int) -> admit.Vote | None:
        return _vote("overused", Queue(queue))

    @export
    def allocatable(self, job: int, ask: list[types.Amount]) -> admit.Vote | None:
        return _vote("allocatable", Job(job), Resources(ask))

    @export
    def may_reclaim(self, job: int, ask: list[types.Amount]) -> admit.Vote | None:
        return _vote("may_reclaim", Job(job), Resources(ask))
