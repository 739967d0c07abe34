"""A table that fills itself."""

from collections.abc import Callable


class LazyDict[K, V](dict[K, V]):
    """Loads each value when its key is first looked up."""

    def __init__(self, load: Callable[[K], V]) -> None:
        self._load = load

    def __missing__(self, key: K) -> V:
        value = self[key] = self._load(key)
        return value
