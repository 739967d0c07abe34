"""Has the two families that the host does not call yet."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scoria import Job, Plugin, Pod

if TYPE_CHECKING:
    from wit_world.exports import devices, domains


class Network(Plugin):
    def choose_devices(
        self, pod: Pod, resource: str, shapes: list[devices.Shape], pools: list[devices.Pool]
    ) -> None:
        return None

    def arrange(self, job: Job, pods: list[Pod], among: list[domains.Domain]) -> None:
        return None
