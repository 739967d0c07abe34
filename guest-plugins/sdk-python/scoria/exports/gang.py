"""How many pods must be bound together."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import gang

from ..answers import Need
from ..call import export
from ..families import overridden
from ..job import Job
from . import Current


@gang.guest
class Gang(exports.Gang):
    @export
    def shortfall(self, job: int) -> gang.Need:
        answer = Current.plugin.shortfall(Job(job))
        need = answer if isinstance(answer, Need) else Need(answer)
        members, *roles = (max(int(count), 0) for count in (need.members, *need.roles))
        return gang.Need(members, roles)

    @export
    def starving(self, job: int) -> bool | None:
        return bool(Current.plugin.starving(Job(job))) if "starving" in overridden else None
