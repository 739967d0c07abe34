"""A pod."""

from functools import cached_property

from wit.imports.scoria.plugin_v0_1 import pods

from .call import depend_on_other_nodes
from .job import Job
from .labelled import Labelled
from .node import Node
from .queue import Queue
from .resources import Resources


class Pod(Labelled):
    """A pod. Pods that agree on the facts that a hook read share its answer."""

    _host = pods

    @cached_property
    def requests(self) -> Resources:
        """What it takes on a node, summed as the kubelet sums it, with one of `pods`."""
        return Resources(pods.requests(self.id))

    @cached_property
    def name(self) -> str:
        """Its name. An answer that reads this serves no other pod."""
        return pods.name(self.id)

    @cached_property
    def namespace(self) -> str:
        """Its namespace."""
        return pods.namespace(self.id)

    @cached_property
    def created(self) -> float:
        """Its creation time, in seconds since the Unix epoch."""
        return pods.created(self.id)

    @cached_property
    def started(self) -> float | None:
        """When it started, or else was given its node."""
        return pods.started(self.id)

    @cached_property
    def priority(self) -> int:
        """The annotation `volcano.sh/task-priority`, else the value of its PriorityClass."""
        return pods.priority(self.id)

    @cached_property
    def priority_class(self) -> str:
        """The name of its PriorityClass, or empty."""
        return pods.priority_class(self.id)

    @cached_property
    def role(self) -> str:
        """Its `volcano.sh/task-spec`, or empty."""
        return pods.role(self.id)

    @cached_property
    def index(self) -> int | None:
        """The number that ends its name, if the name has three or more parts."""
        return pods.index(self.id)

    @cached_property
    def tolerations(self) -> list[pods.Toleration]:
        """Its tolerations."""
        return pods.tolerations(self.id)

    @cached_property
    def images(self) -> list[str]:
        """The image of each container and init container, as written."""
        return pods.images(self.id)

    @cached_property
    def job(self) -> Job:
        """Its job."""
        return Job(pods.job(self.id))

    @cached_property
    def queue(self) -> Queue:
        """Its job's queue. Unlike `job.queue`, this lets the queue's jobs share an answer."""
        return Queue(pods.queue(self.id))

    @cached_property
    def node(self) -> Node | None:
        """The node that it is placed on."""
        depend_on_other_nodes()
        row = pods.node(self.id)
        return None if row is None else Node(row)
