"""Reads a plugin's `arguments`."""

import json
import re
from dataclasses import MISSING, Field, fields
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from .plugin import Plugin


def construct(plugin_class: type[Plugin], text: str) -> Plugin:
    """The plugin with the arguments in this JSON. A `ValueError` names the one at fault."""
    given = json.loads(text)
    declared = {_name_in_conf(one): one for one in fields(plugin_class) if one.init}  # type: ignore[arg-type]
    types = get_type_hints(plugin_class)
    # A misspelt argument is the likelier cause of a missing one, so it is reported first.
    for name, value in given.items():
        if name not in declared:
            raise ValueError(f"unknown argument `{name}`")
        expected = types[declared[name].name]
        if not _fits(value, expected):
            wanted = expected.__name__ if isinstance(expected, type) else expected
            raise ValueError(f"argument `{name}`: expected {wanted}, not {json.dumps(value)}")
    for name, one in declared.items():
        if name not in given and one.default is MISSING and one.default_factory is MISSING:
            raise ValueError(f"missing argument `{name}`")
    return plugin_class(**{declared[name].name: value for name, value in given.items()})


def _name_in_conf(field: Field[Any]) -> str:
    camel_case = re.sub("_(.)", lambda found: found[1].upper(), field.name)
    return str(field.metadata.get("name", camel_case))


def _fits(value: object, expected: Any) -> bool:
    kind, parts = get_origin(expected) or expected, get_args(expected)
    if kind is Literal:
        return value in parts
    if kind is Union:
        return any(_fits(value, part) for part in parts)
    if kind is Any or kind is object:
        return True
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, kind) and all(not parts or _fits(one, parts[-1]) for one in items)
    return type(value) is kind or (kind is float and type(value) is int)
