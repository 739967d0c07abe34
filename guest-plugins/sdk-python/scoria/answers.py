"""What hooks are given and what they answer, besides nodes, pods, jobs and queues."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from .job import Job

Key = float | Sequence[float]
"""A number, or up to 32 that are compared in turn. The lower goes first."""


class Reason(NamedTuple):
    """Why a node is refused. A plain string is a reason that is not resolvable."""

    text: str
    """It follows a count, as in "3 node(s) had no licence"."""
    resolvable: bool = False
    """Evicting pods, or their ending, could change the verdict."""


class Scale(Enum):
    """How the host scales raw scores. `min` and `max` are over the nodes that pass."""

    RAW = auto()
    """The value itself. 0 to 100 is customary."""
    SHARE_OF_MAX = auto()
    """100 * raw / max."""
    BELOW_MAX = auto()
    """100 - `SHARE_OF_MAX`."""
    MIN_TO_MAX = auto()
    """100 * (raw - min) / (max - min)."""
    MIRRORED = auto()
    """100 * (max + min - raw) / max."""


class Vote(Enum):
    """A vote that is not a `Refusal`."""

    ABSTAIN = auto()
    PERMIT = auto()
    LAST_RESORT = auto()
    """For `overused` and `allocatable`: wait while any other queue can place something."""


@dataclass(frozen=True)
class Refusal:
    """Why a job may not go on. `explain` and the pods' conditions print it."""

    reason: str
    """One CamelCase word that scripts can match."""
    message: str
    """The cause, with its amounts."""
    advice: str = ""
    """What would let the job go on."""
    more_nodes_help: bool = False
    """A larger cluster would lift the refusal. Autoscalers act on this."""
    until_eased: bool = False
    """Neither a new job nor a placement can lift it, so the host asks again less often."""


@dataclass(frozen=True)
class Need:
    """How many more pods a job needs before any is bound."""

    members: int
    """In all, those under `roles` included."""
    roles: Sequence[int] = ()
    """One entry for each of `Job.roles`, or none at all."""


class Purpose(Enum):
    """Why room is wanted."""

    PREEMPT = auto()
    """For a job of the same queue."""
    RECLAIM = auto()
    """For a job of another queue."""


@dataclass(frozen=True)
class Eviction:
    """A search for victims."""

    purpose: Purpose
    whole_gangs: bool
    """The action may take a job's pods all together."""
    asker: Job
    """The job that wants the room."""


class Stance(Enum):
    """A view of a candidate for eviction that is not `Protect`."""

    ABSTAIN = auto()
    OFFER = auto()


@dataclass(frozen=True)
class Protect:
    """Keeps a pod from being evicted, whoever offers it."""

    cause: str


@dataclass(frozen=True)
class Waiter:
    """A job whose gang lacks only room."""

    job: Job
    broken_at: float | None
    """When it last lost a member of a gang that ran, if it still lacks one."""
    gained_at: float | None
    """When its hold began, or when a pod last left a node of that hold."""


class Claim(Enum):
    """Whether room should be held for a waiter."""

    NO = auto()
    IN_TURN = auto()
    """The first such waiter, in queue and job order, gets the hold."""
    URGENT = auto()
    """It goes before those, and holds what it can."""
