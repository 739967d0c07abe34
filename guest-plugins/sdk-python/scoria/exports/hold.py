"""Room kept for a job that waits."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import hold

from ..answers import Claim, Waiter
from ..call import export
from ..job import Job
from . import Current, wrong_answer


@hold.guest
class Hold(exports.Hold):
    @export
    def wants_hold(self, waiter: hold.Waiter) -> hold.Claim:
        claim = Current.plugin.wants_hold(
            Waiter(Job(waiter.job), waiter.broken_at, waiter.gained_at)
        )
        if not isinstance(claim, Claim):
            wrong_answer("wants_hold", claim, "a Claim")
        return hold.Claim[claim.name]

    @export
    def lasting_owners(self) -> list[str]:
        return list(Current.plugin.lasting_owners())

    @export
    def may_borrow(self, holder: int, expected: float | None, borrower: int) -> bool:
        return bool(Current.plugin.may_borrow(Job(holder), expected, Job(borrower)))
