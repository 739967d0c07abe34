"""Which nodes may take a pod."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import filter as wit

from ..answers import Reason
from ..call import export, reach
from ..node import Node
from ..pod import Pod
from . import Current, wrong_answer

_MOST_REASONS = 253
"""A verdict is one byte. The last two are kept for the reasons that do not fit."""


def _code(verdict: object, codes: dict[Reason, int]) -> int:
    reason = Reason(verdict) if isinstance(verdict, str) else verdict
    if not isinstance(reason, Reason):
        wrong_answer("filter", verdict, "None, a string or a Reason")
    if len(codes) >= _MOST_REASONS and reason not in codes:
        reason = Reason("node(s) were refused for other reasons", reason.resolvable)
    return codes.setdefault(reason, len(codes) + 1)


@wit.guest
class Filter(exports.Filter):
    def checks(self) -> list[str]:
        return ["filter"]

    @export
    def run_check(self, check: int, pod: int, nodes: list[int]) -> wit.Answer:
        judge, subject, codes = Current.plugin.filter, Pod(pod), dict[Reason, int]()
        verdicts = [judge(subject, Node(row)) for row in nodes]
        listed = bytes(0 if verdict is None else _code(verdict, codes) for verdict in verdicts)
        reasons = [wit.Reason(str(text), bool(resolvable)) for text, resolvable in codes]
        return wit.Answer(wit.Verdicts_Listed(listed), reasons, reach())
