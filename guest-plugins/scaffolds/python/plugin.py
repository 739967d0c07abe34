"""Keeps pods off nodes that are under maintenance, and prefers the emptiest of the others."""

from scoria import Node, Plugin, Pod


class Maintenance(Plugin):
    """Each annotated field of this class would be an argument in the conf."""

    def filter(self, pod: Pod, node: Node) -> str | None:
        if node.label("example.com/maintenance") == "true":
            return "node(s) were under maintenance"
        return None

    def score(self, pod: Pod, node: Node) -> float:
        return 100 * max(node.free("cpu"), 0) / max(node.allocatable("cpu"), 1)
