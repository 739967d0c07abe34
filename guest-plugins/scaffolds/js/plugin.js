// Keeps pods off nodes that are under maintenance, and prefers the emptiest of the others.

import { plugin } from "scoria";

export default plugin({
  name: "plugin-name",

  filter(pod, node) {
    if (node.label("example.com/maintenance") === "true") {
      return "node(s) were under maintenance";
    }
  },

  score(pod, node) {
    return (100 * Math.max(node.free("cpu"), 0)) / Math.max(node.allocatable("cpu"), 1);
  },
});
