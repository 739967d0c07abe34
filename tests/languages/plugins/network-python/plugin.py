"""Takes the last device that is offered, and lets a gang lie anywhere."""

from scoria import Job, Plugin, Pod
from wit.exports.scoria.plugin_v0_1.devices import Answer, Ask, Choice, Pick_Chosen, Pool, Shape


class Network(Plugin):
    def choose_devices(
        self, pod: Pod, resource: str, ask: Ask, shapes: list[Shape], pools: list[Pool]
    ) -> Answer:
        last = [1 << pool.offered.bit_length() >> 1 for pool in pools]
        return Answer([Pick_Chosen(Choice(device, 0, 0.0, [])) for device in last], [])

    def arrange(self, job: Job, pods: list[Pod]) -> None:
        return None
