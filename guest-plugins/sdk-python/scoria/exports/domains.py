"""Which part of the network a gang should lie in."""

from wit_world import exports
from wit_world.exports.domains import Plan, Plan_Anywhere

from ..call import export
from ..job import Job
from ..pod import Pod
from . import Current


class Domains(exports.Domains):
    @export
    def arrange(self, job: int, pods: list[int]) -> Plan:
        plan = Current.plugin.arrange(Job(job), [Pod(pod) for pod in pods])
        return plan or Plan_Anywhere()
