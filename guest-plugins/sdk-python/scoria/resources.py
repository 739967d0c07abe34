"""Resources, and amounts of them."""

from collections.abc import Iterable

from wit.imports.scoria.plugin_v0_1 import cluster
from wit.imports.scoria.plugin_v0_1.types import Amount

from .lazy import LazyDict

ids = LazyDict(cluster.resource_by_name)
names = LazyDict(cluster.resource_name)


class Resources(dict[str, float]):
    """Amounts by name, in millicores for `cpu`, bytes for `memory`, and else whole units.

    `amounts[name]` is 0 for a resource that is not listed.
    """

    def __init__(self, amounts: Iterable[Amount]) -> None:
        super().__init__((names[amount.resource], amount.value) for amount in amounts)

    def __missing__(self, name: str) -> float:
        return 0.0
