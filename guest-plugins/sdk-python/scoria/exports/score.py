"""Which of the nodes that pass is best."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import score

from ..call import export, reach
from ..node import Node
from ..pod import Pod
from . import Current, wrong_answer


def _number(value: object) -> float:
    if not isinstance(value, int | float):
        wrong_answer("score", value, "a number")
    return float(value)


@score.guest
class Score(exports.Score):
    @export
    def terms(self) -> list[score.Term]:
        plugin = Current.plugin
        return [score.Term("score", float(plugin.score_weight()), score.Scale[plugin.scale.name])]

    @export
    def run_term(self, term: int, pod: int, nodes: list[int]) -> score.Answer:
        rate, subject = Current.plugin.score, Pod(pod)
        values = [_number(rate(subject, Node(row))) for row in nodes]
        return score.Answer(score.Values_Listed(values), reach())
