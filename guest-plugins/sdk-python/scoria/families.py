"""Finds the author's class, and its hooks. Run as a program, it prints their families."""

from importlib import import_module

from .plugin import Plugin

_HOOKS = {
    "order": "queue_key queues_moved_by job_key task_key victim_key",
    "admit": "valid enqueueable overused allocatable may_reclaim",
    "gang": "shortfall starving",
    "filter": "filter",
    "score": "score",
    "evict": "stance",
    "hold": "wants_hold",
    "devices": "choose_devices",
    "domains": "arrange",
}


def _find_class() -> type[Plugin]:
    classes = {
        value
        for value in vars(import_module("plugin")).values()
        if isinstance(value, type) and issubclass(value, Plugin) and not value.__subclasses__()
    } - {Plugin}
    if len(classes) != 1:
        raise SystemExit(f"plugin.py needs one subclass of scoria.Plugin, and has {len(classes)}")
    return classes.pop()


plugin_class = _find_class()
overridden = {
    hook
    for hooks in _HOOKS.values()
    for hook in hooks.split()
    if getattr(plugin_class, hook) is not getattr(Plugin, hook)
}

if __name__ == "__main__":
    print(*(family for family, hooks in _HOOKS.items() if overridden & set(hooks.split())))
