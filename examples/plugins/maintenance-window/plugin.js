// Lets a job onto a node only if it will be done before the node's next maintenance.
//
// A node gives its window as `start/end`, both in ISO 8601. A job says how long it runs with
// `activeDeadlineSeconds` on its pods.

import { cluster, plugin } from "scoria";

export default plugin({
  name: "maintenance-window",
  arguments: {
    annotation: "example.com/maintenance-window",
    // For a job that does not say.
    defaultRunSeconds: Number,
  },

  configure() {
    if (this.arguments.defaultRunSeconds < 0) return "argument `defaultRunSeconds` is negative";
  },

  filter(pod, node) {
    const window = node.annotation(this.arguments.annotation);
    if (window === undefined) return;
    const [start, end] = window.split("/").map((time) => Date.parse(time) / 1000);
    if (!(start <= end)) return "node(s) had a maintenance window that cannot be read";
    // Unlike reading the clock, this has the host ask again at just the right moment.
    if (cluster.hasReached(end)) return;
    if (cluster.hasReached(start - (pod.job.deadline ?? this.arguments.defaultRunSeconds))) {
      return "node(s) were due for maintenance before the job would end";
    }
  },
});
