"""Uses every family that the host calls. Each language's probe behaves exactly as this one."""

from scoria import (
    Claim,
    Eviction,
    Job,
    Node,
    Plugin,
    Pod,
    Protect,
    Refusal,
    Resources,
    Setup,
    Stance,
    Vote,
    Waiter,
    cluster,
)
from wit.imports.scoria.plugin_v0_1 import pods


class Probe(Plugin):
    closed_label: str
    weight: float = 1

    def configure(self, setup: Setup) -> None:
        if self.weight < 0:
            raise ValueError("argument `weight` is negative")
        setup.notes.append(f"closes by {self.closed_label}")

    def job_key(self, job: Job) -> tuple[float, float]:
        return 0, float(job.annotation("rank") or 0)

    def valid(self, job: Job) -> Vote | Refusal:
        if job.label("banned") != "true":
            return Vote.ABSTAIN
        queue = job.queue
        facts = (job.namespace, job.name, job.min_member, job.members.pending)
        more = (int(job.pending["cpu"]), queue.name, queue.weight, queue.label("team"))
        return Refusal("Banned", " ".join(map(str, facts + more)))

    def allocatable(self, job: Job, ask: Resources) -> Vote | Refusal:
        return Refusal("TooLarge", "too large") if ask["example.com/licence"] > 2 else Vote.ABSTAIN

    def shortfall(self, job: Job) -> int:
        return int(job.annotation("at-least") or 0) - job.members.ready

    def filter(self, pod: Pod, node: Node) -> str | None:
        if pod.label("crash") == "true":
            raise RuntimeError("boom")
        if node.label(self.closed_label) != "true":
            return None
        facts = (node.name, node.annotation("why"), int(node.free("cpu")), node.taints[0].key)
        more = (int(node.cordoned), pod.namespace, int(pod.requests["cpu"]), pod.queue.name)
        return " ".join(map(str, (*facts, *more, len(pods.host_ports(pod.id)))))

    def score(self, pod: Pod, node: Node) -> float:
        nodes = cluster.nodes()
        return nodes[(nodes.index(node) + 1) % len(nodes)].requested("cpu")

    def score_weight(self) -> float:
        return self.weight

    def stance(self, eviction: Eviction, candidate: Pod) -> Stance | Protect:
        return Protect("it is kept") if candidate.label("keep") == "true" else Stance.OFFER

    def wants_hold(self, waiter: Waiter) -> Claim:
        return Claim.URGENT

    def may_borrow(self, holder: Job, expected: float | None, borrower: Job) -> bool:
        return borrower.label("borrows") == "true"
