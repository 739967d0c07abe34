"""One node."""

from collections.abc import Sequence
from dataclasses import dataclass

from wit.imports.scoria.plugin_v0_1.nodes import Taint

from .mirror import requested, specs
from .resources import ids


@dataclass(slots=True, unsafe_hash=True)
class Node:
    """A node, for the length of one call. Its facts are look-ups in columns that the SDK holds."""

    id: int

    @property
    def name(self) -> str:
        """Its name."""
        return specs().names[self.id]

    def label(self, key: str) -> str | None:
        """One of its labels."""
        return specs().labels[key][self.id]

    def annotation(self, key: str) -> str | None:
        """One of its annotations."""
        return specs().annotations[key][self.id]

    def allocatable(self, resource: str) -> float:
        """Its `status.allocatable` of a resource."""
        return specs().allocatable[resource][self.id]

    def requested(self, resource: str) -> float:
        """The sum of its pods' requests, with trial placements but not the pod being placed."""
        return requested()[ids[resource]][self.id]

    def free(self, resource: str) -> float:
        """`allocatable` less `requested`. It is negative on a node that is overfull."""
        return self.allocatable(resource) - self.requested(resource)

    @property
    def cordoned(self) -> bool:
        """Its `spec.unschedulable`."""
        return self.id in specs().cordoned

    @property
    def taints(self) -> Sequence[Taint]:
        """Its taints."""
        column = specs().taints
        return column.sets[column.rows[self.id]]
