"""Starts the plugin."""

import sys

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.lifecycle import Description, Settings

from ..arguments import construct
from ..call import export
from ..families import plugin_class
from ..plugin import Setup
from . import Current


class Lifecycle(exports.Lifecycle):
    @export
    def configure(self, settings: Settings) -> Description:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        setup = Setup(settings.hierarchy)
        try:
            Current.plugin = construct(plugin_class, settings.arguments)
            Current.plugin.configure(setup)
        except ValueError as error:
            raise Err(str(error)) from error
        return Description(plugin_class.__name__, plugin_class.version, setup.notes)
