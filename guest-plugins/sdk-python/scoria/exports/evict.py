"""Who may be evicted."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import evict

from ..answers import Eviction, Protect, Purpose, Stance
from ..call import export
from ..job import Job
from ..pod import Pod
from . import Current, wrong_answer


def _lower(stance: object) -> evict.Stance:
    match stance:
        case Stance.ABSTAIN:
            return evict.Stance_Abstain()
        case Stance.OFFER:
            return evict.Stance_Offer()
        case Protect(cause):
            return evict.Stance_Protect(str(cause))
        case _:
            wrong_answer("stance", stance, "a Stance or Protect")


@evict.guest
class Evict(exports.Evict):
    @export
    def offers(self, purpose: evict.Purpose) -> bool:
        return bool(Current.plugin.offers(Purpose[purpose.name]))

    @export
    def judge(
        self, purpose: evict.Purpose, whole_gangs: bool, asker: int, candidates: list[int]
    ) -> list[evict.Stance]:
        eviction = Eviction(Purpose[purpose.name], whole_gangs, Job(asker))
        return [_lower(Current.plugin.stance(eviction, Pod(pod))) for pod in candidates]
