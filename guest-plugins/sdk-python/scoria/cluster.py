"""The cluster as a whole, and its clock."""

from wit.imports.scoria.plugin_v0_1 import cluster as host
from wit.imports.scoria.plugin_v0_1 import queues as host_queues

from .call import depend_on_other_nodes
from .mirror import specs
from .node import Node
from .queue import Queue
from .resources import Resources


def nodes() -> list[Node]:
    """Every node, by name. A filter or a score that reads this is asked again about all nodes."""
    depend_on_other_nodes()
    return [Node(row) for row in specs().present]


def queues() -> list[Queue]:
    """Every queue, by name."""
    return [Queue(row) for row in host_queues.all()]


def allocatable() -> Resources:
    """The sum over all nodes."""
    depend_on_other_nodes()
    return Resources(host.amounts(host.ClusterAmount.ALLOCATABLE))


def requested() -> Resources:
    """The requests of every pod on a node, whichever scheduler put it there."""
    depend_on_other_nodes()
    return Resources(host.amounts(host.ClusterAmount.REQUESTED))


def now() -> float:
    """The cycle's time, in seconds since the Unix epoch. The answer then lasts for one cycle."""
    return host.now()


def has_reached(moment: float) -> bool:
    """Whether the cycle's time is at or past `moment`. If not, the host asks again then."""
    return host.has_reached(float(moment))
