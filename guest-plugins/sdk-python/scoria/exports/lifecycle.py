"""Starts the plugin."""

import sys

from componentize_py_types import Err
from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import lifecycle
from wit.exports.scoria.plugin_v0_1.lifecycle import Description, Settings

from ..arguments import construct
from ..call import export
from ..families import plugin_class
from ..plugin import Setup
from . import Current


@lifecycle.guest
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
