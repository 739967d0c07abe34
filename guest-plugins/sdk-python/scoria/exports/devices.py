"""Which devices of a node a pod gets."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import devices
from wit.exports.scoria.plugin_v0_1.devices import Answer, Ask, Pool, Shape

from ..call import export
from ..pod import Pod
from ..resources import names
from . import Current


@devices.guest
class Devices(exports.Devices):
    @export
    def choose(
        self, pod: int, resource: int, ask: Ask, shapes: list[Shape], pools: list[Pool]
    ) -> Answer | None:
        return Current.plugin.choose_devices(Pod(pod), names[resource], ask, shapes, pools)
