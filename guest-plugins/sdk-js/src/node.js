import { specs, usage } from "./mirror.js";
import { ids } from "./resources.js";
import { nodes } from "./wit.js";

/** A node, for the length of one call. Its facts are look-ups in columns that the SDK holds. */
export class Node {
  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }

  get name() {
    return (specs().names ??= nodes.names())[this.id];
  }

  /** @param {string} key */
  label(key) {
    const { rows, values } = specs().labels.get(key);
    return values[rows[this.id]];
  }

  /** @param {string} key */
  annotation(key) {
    const { rows, values } = specs().annotations.get(key);
    return values[rows[this.id]];
  }

  /**
   * Its `status.allocatable` of a resource.
   * @param {string} resource
   */
  allocatable(resource) {
    return specs().allocatable.get(resource)[this.id];
  }

  /**
   * The sum of its pods' requests, with trial placements but not the pod being placed.
   * @param {string} resource
   */
  requested(resource) {
    return usage().get(ids.get(resource))[this.id];
  }

  /**
   * `allocatable` less `requested`. It is negative on a node that is overfull.
   * @param {string} resource
   */
  free(resource) {
    return this.allocatable(resource) - this.requested(resource);
  }

  /** Its `spec.unschedulable`. */
  get cordoned() {
    return (specs().cordoned ??= new Set(nodes.cordoned())).has(this.id);
  }

  /** @returns {readonly nodes.Taint[]} */
  get taints() {
    const { sets, rows } = (specs().taints ??= nodes.taints());
    return sets[rows[this.id]];
  }
}
