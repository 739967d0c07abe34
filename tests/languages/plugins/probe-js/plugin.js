// Uses every family that the host calls. Each language's probe behaves exactly as this one.

import { cluster, plugin, wit } from "scoria";

export default plugin({
  name: "probe",
  arguments: { closedLabel: String, weight: 1 },

  configure(setup) {
    if (this.arguments.weight < 0) return "argument `weight` is negative";
    setup.notes.push(`closes by ${this.arguments.closedLabel}`);
  },

  jobKey: (job) => [0, Number(job.annotation("rank") ?? 0)],

  valid(job) {
    if (job.label("banned") !== "true") return;
    const { namespace, name, minMember, members, pending, queue } = job;
    const facts = [namespace, name, minMember, members.pending, pending.get("cpu")];
    const message = [...facts, queue.name, queue.weight, queue.label("team")].join(" ");
    return { reason: "Banned", message };
  },

  allocatable(job, ask) {
    if (ask.get("example.com/licence") > 2) return { reason: "TooLarge", message: "too large" };
  },

  shortfall: (job) => Number(job.annotation("at-least") ?? 0) - job.members.ready,

  filter(pod, node) {
    if (pod.label("crash") === "true") throw new Error("boom");
    if (node.label(this.arguments.closedLabel) !== "true") return;
    const facts = [node.name, node.annotation("why"), node.free("cpu"), node.taints[0].key];
    const more = [Number(node.cordoned), pod.namespace, pod.requests.get("cpu"), pod.queue.name];
    return [...facts, ...more, wit.pods.hostPorts(pod.id).length].join(" ");
  },

  score(pod, node) {
    const nodes = cluster.nodes();
    return nodes[(nodes.findIndex(({ id }) => id === node.id) + 1) % nodes.length].requested("cpu");
  },

  scoreWeight() {
    return this.arguments.weight;
  },

  stance: (eviction, pod) => (pod.label("keep") === "true" ? { protect: "it is kept" } : "offer"),

  wantsHold: () => "urgent",

  mayBorrow: (holder, expected, borrower) => borrower.label("borrows") === "true",
});
