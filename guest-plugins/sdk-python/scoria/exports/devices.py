"""Which devices of a node a pod gets."""

from wit_world import exports
from wit_world.exports.devices import Answer, Ask, Pool, Shape

from ..call import export
from ..pod import Pod
from ..resources import names
from . import Current


class Devices(exports.Devices):
    @export
    def choose(
        self, pod: int, resource: int, ask: Ask, shapes: list[Shape], pools: list[Pool]
    ) -> Answer | None:
        return Current.plugin.choose_devices(Pod(pod), names[resource], ask, shapes, pools)
