"""The class that a plugin extends."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, dataclass_transform

from .answers import (
    Claim,
    Eviction,
    Key,
    Need,
    Protect,
    Purpose,
    Reason,
    Refusal,
    Scale,
    Stance,
    Vote,
    Waiter,
)
from .job import Job
from .node import Node
from .pod import Pod
from .queue import Queue
from .resources import Resources

if TYPE_CHECKING:
    from wit.exports.scoria.plugin_v0_1 import devices, domains


@dataclass
class Setup:
    """The rest of a plugin's entry in the conf, and its remarks on it."""

    hierarchy: bool
    """The flag `enableHierarchy`."""
    notes: list[str] = field(default_factory=list)
    """Add to it to tell the operator something, such as that an argument has no effect."""


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Plugin:
    """Override the hooks that you need. Only their families are exported.

    A subclass is a dataclass whose fields are its `arguments` in the conf, in camelCase there.
    `field(metadata={"name": "gpu.weight"})` gives another name, and `field(init=False)` none.
    """

    version: ClassVar[str] = "0.1.0"
    scale: ClassVar[Scale] = Scale.RAW
    """How the host scales the values of `score`."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True)

    def configure(self, setup: Setup) -> None:
        """Runs once, before any hook. Raise `ValueError` to refuse the conf."""

    def queue_key(self, queue: Queue) -> Key:
        """Orders queues."""
        return ()

    def queues_moved_by(self, queue: Queue) -> Sequence[Queue]:
        """The other queues whose keys can change when this queue's `allocated` does."""
        return ()

    def job_key(self, job: Job) -> Key:
        """Orders the jobs of one queue."""
        return ()

    def task_key(self, pod: Pod) -> Key:
        """Orders the pods of one job."""
        return ()

    def victim_key(self, asker: Job, pod: Pod) -> Key:
        """Orders the pods that might be evicted for `asker`."""
        return ()

    def valid(self, job: Job) -> Vote | Refusal:
        """May this job be placed at all?"""
        return Vote.ABSTAIN

    def enqueueable(self, job: Job) -> Vote | Refusal:
        """May this job be enqueued? After a permit, later tiers are not asked."""
        return Vote.ABSTAIN

    def overused(self, queue: Queue) -> Vote | Refusal:
        """Has this queue had enough? A refusal holds its jobs."""
        return Vote.ABSTAIN

    def allocatable(self, job: Job, ask: Resources) -> Vote | Refusal:
        """May the job's queue take `ask` more, for pods that would be bound together?"""
        return Vote.ABSTAIN

    def may_reclaim(self, job: Job, ask: Resources) -> Vote | Refusal:
        """May the job's queue take `ask` from other queues?"""
        return Vote.ABSTAIN

    def shortfall(self, job: Job) -> int | Need:
        """How many more pods the job needs before any is bound."""
        return 0

    def starving(self, job: Job) -> bool:
        """May this job evict others?"""
        return False

    def filter(self, pod: Pod, node: Node) -> str | Reason | None:
        """Why the node may not take the pod, or `None` if it may."""
        return None

    def score(self, pod: Pod, node: Node) -> float:
        """One node's raw value. The highest sum of weight * scaled value wins."""
        return 0

    def score_weight(self) -> float:
        """What the scaled `score` is multiplied by."""
        return 1

    def stance(self, eviction: Eviction, candidate: Pod) -> Stance | Protect:
        """Judges a pod as the next to go. It may only if a plugin offers it and none protects."""
        return Stance.ABSTAIN

    def offers(self, purpose: Purpose) -> bool:
        """Whether `stance` can ever offer. If not, it is asked only about pods on offer."""
        return True

    def wants_hold(self, waiter: Waiter) -> Claim:
        """Whether room should be held for a job that waits."""
        return Claim.NO

    def lasting_owners(self) -> Sequence[str]:
        """The kinds of controller whose pods a hold never expects to end."""
        return ()

    def may_borrow(self, holder: Job, expected: float | None, borrower: Job) -> bool:
        """May `borrower` use held room? `expected` is when the holder should get it, if known."""
        return False

    def choose_devices(
        self,
        pod: Pod,
        resource: str,
        ask: devices.Ask,
        shapes: list[devices.Shape],
        pools: list[devices.Pool],
    ) -> devices.Answer | None:
        """Picks devices in each pool, in the contract's own types. `None` leaves it to others."""
        return None

    def arrange(self, job: Job, pods: list[Pod]) -> domains.Plan | None:
        """Says where in the network a gang goes, in the contract's own types. `None`: anywhere."""
        return None
