"""The hook call in progress."""

import os
import sys
from collections.abc import Callable
from traceback import walk_tb
from typing import NoReturn

from componentize_py_types import Err
from wit.imports.scoria.plugin_v0_1 import types

serial = 0
"""Tells this call from every other."""

_saw_other_nodes = False
_LOCAL = types.Reach_Local(0)
_LIBRARIES = sys.stdlib_module_names | {"scoria", "wit"}


def depend_on_other_nodes() -> None:
    """Says that this answer for a node may depend on any other node.

    The SDK calls it for you. Call it yourself after reading other nodes through `wit`.
    """
    global _saw_other_nodes
    _saw_other_nodes = True


def reach() -> types.Reach:
    """How far a change reaches into this call's answer."""
    return types.Reach_Everywhere() if _saw_other_nodes else _LOCAL


def export[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Marks a function that the host calls."""

    def run(*arguments: P.args, **named: P.kwargs) -> T:
        global serial, _saw_other_nodes
        serial += 1
        _saw_other_nodes = False
        try:
            return function(*arguments, **named)
        except Err:
            raise
        except Exception as error:  # noqa: BLE001
            _give_up(error)

    return run


def _give_up(error: Exception) -> NoReturn:
    """The host quotes the last lines of output, so the runtime must add none."""
    places = [
        f"{os.path.basename(frame.f_code.co_filename)}:{line} in {frame.f_code.co_name}"
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES
    ]
    where = f", at {', from '.join(places[:-4:-1])}" if places else ""
    message = " ".join(str(error).split())[:400]
    print(f"{type(error).__name__}: {message}{where}", file=sys.stderr, flush=True)
    os._exit(1)
