"""A queue."""

from functools import cached_property

from wit.imports.scoria.plugin_v0_1 import queues

from .labelled import Labelled
from .resources import Resources


class Queue(Labelled):
    """A queue. Amounts are of its own jobs, and include trial placements."""

    _host = queues

    @cached_property
    def _spec(self) -> queues.QueueSpec:
        return queues.spec(self.id)

    @cached_property
    def name(self) -> str:
        """Its name."""
        return queues.name(self.id)

    @property
    def priority(self) -> int:
        """Its `spec.priority`."""
        return self._spec.priority

    @property
    def weight(self) -> int:
        """Its `spec.weight`, at least 1."""
        return self._spec.weight

    @property
    def open(self) -> bool:
        """Whether its state is `Open`."""
        return self._spec.open

    @property
    def reclaimable(self) -> bool:
        """Its `spec.reclaimable`."""
        return self._spec.reclaimable

    @cached_property
    def parent(self) -> Queue | None:
        """Its parent, if that exists."""
        return None if self._spec.parent is None else Queue(self._spec.parent)

    @cached_property
    def capability(self) -> Resources:
        """Its `spec.capability`. A resource that is not listed has no limit."""
        return Resources(queues.amounts(self.id, queues.QueueAmount.CAPABILITY))

    @cached_property
    def guarantee(self) -> Resources:
        """Its `spec.guarantee.resource`."""
        return Resources(queues.amounts(self.id, queues.QueueAmount.GUARANTEE))

    @cached_property
    def deserved(self) -> Resources:
        """Its `spec.deserved`."""
        return Resources(queues.amounts(self.id, queues.QueueAmount.DESERVED))

    @cached_property
    def allocated(self) -> Resources:
        """The requests of its placed pods, without terminating ones."""
        return Resources(queues.amounts(self.id, queues.QueueAmount.ALLOCATED))

    @cached_property
    def demand(self) -> Resources:
        """`allocated`, plus the requests of pods that wait for a node."""
        return Resources(queues.amounts(self.id, queues.QueueAmount.DEMAND))
