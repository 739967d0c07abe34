"""Which part of the network a gang should lie in."""

from wit.exports.scoria import plugin_v0_1 as exports
from wit.exports.scoria.plugin_v0_1 import domains
from wit.exports.scoria.plugin_v0_1.domains import Plan, Plan_Anywhere

from ..call import export
from ..job import Job
from ..pod import Pod
from . import Current


@domains.guest
class Domains(exports.Domains):
    @export
    def arrange(self, job: int, pods: list[int]) -> Plan:
        plan = Current.plugin.arrange(Job(job), [Pod(pod) for pod in pods])
        return plan or Plan_Anywhere()
