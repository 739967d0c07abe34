"""One module per family, whose class serves the host. A build imports only those it exports."""

from typing import NoReturn

from ..plugin import Plugin


class Current:
    """Where the configured plugin lives."""

    plugin: Plugin


def wrong_answer(hook: str, answer: object, expected: str) -> NoReturn:
    """Refuses an answer of the wrong type, which could else be taken for consent."""
    raise TypeError(f"{hook} returned {answer!r}, where {expected} is expected")
