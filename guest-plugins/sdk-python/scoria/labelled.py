"""What pods, jobs and queues have in common."""

from types import ModuleType


class Labelled:
    """An object that lasts for one call. Each fact is fetched when it is first asked for."""

    _host: ModuleType

    def __init__(self, id: int) -> None:
        self.id = id
        self._labels: dict[str, str | None] = {}
        self._annotations: dict[str, str | None] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.id == self.id

    def __hash__(self) -> int:
        return self.id

    def label(self, key: str) -> str | None:
        """One of its labels."""
        if key not in self._labels:
            self._labels[key] = self._host.label(self.id, key)
        return self._labels[key]

    def annotation(self, key: str) -> str | None:
        """One of its annotations."""
        if key not in self._annotations:
            self._annotations[key] = self._host.annotation(self.id, key)
        return self._annotations[key]
