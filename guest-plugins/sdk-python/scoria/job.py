"""A job."""

from dataclasses import dataclass
from functools import cached_property

from wit.imports.scoria.plugin_v0_1 import jobs

from .labelled import Labelled
from .queue import Queue
from .resources import Resources


@dataclass(frozen=True)
class Role:
    """The pods of a job that share a `volcano.sh/task-spec`."""

    name: str
    minimum: int
    members: jobs.MemberCounts


class Job(Labelled):
    """A PodGroup and its pods. Counts and amounts include trial placements."""

    _host = jobs

    @cached_property
    def _spec(self) -> jobs.JobSpec:
        return jobs.spec(self.id)

    @cached_property
    def name(self) -> str:
        """Its PodGroup's name."""
        return jobs.name(self.id)

    @cached_property
    def namespace(self) -> str:
        """Its namespace."""
        return jobs.namespace(self.id)

    @cached_property
    def created(self) -> float:
        """Its PodGroup's creation time, in seconds since the Unix epoch."""
        return jobs.created(self.id)

    @cached_property
    def deadline(self) -> float | None:
        """The longest `activeDeadlineSeconds` of its pending pods, if each has one."""
        return jobs.deadline(self.id)

    @cached_property
    def queue(self) -> Queue:
        """Its queue."""
        return Queue(self._spec.queue)

    @property
    def priority(self) -> int:
        """The value of its PriorityClass, else of the default class, else 0."""
        return self._spec.priority

    @property
    def min_member(self) -> int:
        """Its `minMember`."""
        return self._spec.min_member

    @cached_property
    def members(self) -> jobs.MemberCounts:
        """Its pods by state."""
        return jobs.members(self.id)

    @cached_property
    def roles(self) -> list[Role]:
        """Its roles, in order of name."""
        named = zip(jobs.role_names(self.id), jobs.roles(self.id), strict=True)
        return [Role(name, role.minimum, role.members) for name, role in named]

    @cached_property
    def minimum(self) -> Resources:
        """Its `minResources`."""
        return Resources(jobs.amounts(self.id, jobs.JobAmount.MINIMUM))

    @cached_property
    def allocated(self) -> Resources:
        """The requests of its placed pods, without terminating ones."""
        return Resources(jobs.amounts(self.id, jobs.JobAmount.ALLOCATED))

    @cached_property
    def pending(self) -> Resources:
        """The requests of its pods that have no node."""
        return Resources(jobs.amounts(self.id, jobs.JobAmount.PENDING))
