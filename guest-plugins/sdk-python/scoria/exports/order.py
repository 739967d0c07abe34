"""Who goes first."""

from collections.abc import Iterable, Sequence

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import order
from wit.exports.scoria.plugin_v0_1.order import Keys

from ..answers import Key
from ..call import export
from ..families import overridden
from ..job import Job
from ..pod import Pod
from ..queue import Queue
from . import Current, wrong_answer


def _pack(hook: str, keys: Iterable[Key]) -> Keys | None:
    if hook not in overridden:
        return None
    lengths, numbers = bytearray(), list[float]()
    for key in keys:
        parts = (key,) if isinstance(key, int | float) else key
        if isinstance(parts, str) or not isinstance(parts, Sequence):
            wrong_answer(hook, key, "a number or a sequence of them")
        lengths.append(len(parts))
        numbers.extend(map(float, parts))
    return Keys(bytes(lengths), numbers)


@order.guest
class Order(exports.Order):
    @export
    def queue_keys(self, queues: list[int]) -> Keys | None:
        return _pack("queue_key", map(Current.plugin.queue_key, map(Queue, queues)))

    @export
    def queues_moved_by(self, queue: int) -> list[int] | None:
        if "queues_moved_by" not in overridden:
            return None
        return [moved.id for moved in Current.plugin.queues_moved_by(Queue(queue))]

    @export
    def job_keys(self, jobs: list[int]) -> Keys | None:
        return _pack("job_key", map(Current.plugin.job_key, map(Job, jobs)))

    @export
    def task_keys(self, pods: list[int]) -> Keys | None:
        return _pack("task_key", map(Current.plugin.task_key, map(Pod, pods)))

    @export
    def victim_keys(self, asker: int, pods: list[int]) -> Keys | None:
        job = Job(asker)
        return _pack("victim_key", (Current.plugin.victim_key(job, Pod(pod)) for pod in pods))
