// The cluster as a whole, and its clock.

import { dependOnOtherNodes } from "./call.js";
import { specs } from "./mirror.js";
import { Node } from "./node.js";
import { Queue } from "./objects.js";
import { Resources } from "./resources.js";
import * as wit from "./wit.js";

/** Every node, by name. A filter or a score that reads this is asked again about all nodes. */
export function nodes() {
  dependOnOtherNodes();
  return Array.from((specs().present ??= wit.nodes.present()), (row) => new Node(row));
}

/** Every queue, by name. */
export function queues() {
  return Array.from(wit.queues.all(), (row) => new Queue(row));
}

/** The sum over all nodes. */
export function allocatable() {
  dependOnOtherNodes();
  return new Resources(wit.cluster.amounts("allocatable"));
}

/** The requests of every pod on a node, whichever scheduler put it there. */
export function requested() {
  dependOnOtherNodes();
  return new Resources(wit.cluster.amounts("requested"));
}

/** The cycle's time, in seconds since the Unix epoch. The answer then lasts for one cycle. */
export function now() {
  return wit.cluster.now();
}

/**
 * Whether the cycle's time is at or past `moment`. If not, the host asks again then.
 * @param {number} moment in seconds since the Unix epoch
 */
export function hasReached(moment) {
  return wit.cluster.hasReached(moment);
}
