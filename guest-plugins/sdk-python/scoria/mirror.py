"""The nodes' columns, which outlive a call.

Each mirror is brought up to date on its first use in a call. That is also how the host learns that
the answer depends on it, so a mirror that is not needed must stay untouched.
"""

from functools import cached_property

from wit.imports.scoria.plugin_v0_1 import nodes

from . import call, resources
from .lazy import LazyDict

_MOST_TEXT_COLUMNS = 64
"""Pods may choose which labels are read, so the mirror starts afresh once it has this many."""


def _texts(rows: list[int], values: list[str]) -> list[str | None]:
    by_id = [None, *values]
    return [by_id[row] for row in rows]


class Specs:
    """What holds until a node is added, removed or edited."""

    def __init__(self, revision: int | None) -> None:
        self.revision = revision
        self.allocatable = LazyDict[str, list[float]](
            lambda name: nodes.allocatable(resources.ids[name])
        )
        self.labels = LazyDict[str, list[str | None]](
            lambda key: _texts(nodes.label(key), nodes.label_values(key))
        )
        self.annotations = LazyDict[str, list[str | None]](
            lambda key: _texts(nodes.annotation(key), nodes.annotation_values(key))
        )

    @cached_property
    def present(self) -> list[int]:
        return nodes.present()

    @cached_property
    def names(self) -> list[str]:
        return nodes.names()

    @cached_property
    def cordoned(self) -> set[int]:
        return set(nodes.cordoned())

    @cached_property
    def taints(self) -> nodes.TaintColumn:
        return nodes.taints()


_specs, _specs_serial = Specs(None), 0
_requested, _requested_serial = LazyDict(nodes.requested), 0


def specs() -> Specs:
    """The nodes' specs."""
    global _specs, _specs_serial
    if _specs_serial != call.serial:
        _specs_serial = call.serial
        revision = nodes.revision().revision
        is_full = len(_specs.labels) + len(_specs.annotations) > _MOST_TEXT_COLUMNS
        if revision != _specs.revision or is_full:
            _specs = Specs(revision)
    return _specs


def requested() -> dict[int, list[float]]:
    """What each node's pods request, by resource id."""
    global _requested_serial
    if _requested_serial != call.serial:
        _requested_serial = call.serial
        cells = nodes.usage_changes()
        if cells is None:
            _requested.clear()
        for cell in cells or ():
            if cell.resource in _requested:
                _requested[cell.resource][cell.node] = cell.requested
    return _requested
