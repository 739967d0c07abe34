// The nodes' columns, which outlive a call.
//
// Each mirror is brought up to date on its first use in a call. That is also how the host learns that
// the answer depends on it, so a mirror that is not needed must stay untouched.

import { serial } from "./call.js";
import { LazyMap } from "./lazy.js";
import { ids } from "./resources.js";
import { nodes } from "./wit.js";

/** Pods may choose which labels are read, so the mirror starts afresh once it has this many. */
const MOST_TEXT_COLUMNS = 64;

/** What holds until a node is added, removed or edited. */
class Specs {
  /** @type {Uint32Array | undefined} */ present;
  /** @type {string[] | undefined} */ names;
  /** @type {Set<number> | undefined} */ cordoned;
  /** @type {nodes.TaintColumn | undefined} */ taints;
  allocatable = new LazyMap((/** @type {string} */ name) => nodes.allocatable(ids.get(name)));
  labels = new LazyMap((/** @type {string} */ key) => ({
    rows: nodes.label(key),
    values: [undefined, ...nodes.labelValues(key)],
  }));
  annotations = new LazyMap((/** @type {string} */ key) => ({
    rows: nodes.annotation(key),
    values: [undefined, ...nodes.annotationValues(key)],
  }));

  /** @param {bigint} revision */
  constructor(revision) {
    this.revision = revision;
  }
}

let keptSpecs = new Specs(-1n);
let specsSerial = 0;
const keptUsage = new LazyMap((/** @type {number} */ resource) => nodes.requested(resource));
let usageSerial = 0;

/** The nodes' specs. */
export function specs() {
  if (specsSerial !== serial) {
    specsSerial = serial;
    const { revision } = nodes.revision();
    const isFull =
      keptSpecs.labels.known.size + keptSpecs.annotations.known.size > MOST_TEXT_COLUMNS;
    if (revision !== keptSpecs.revision || isFull) keptSpecs = new Specs(revision);
  }
  return keptSpecs;
}

/** What each node's pods request, by resource id. */
export function usage() {
  if (usageSerial !== serial) {
    usageSerial = serial;
    const cells = nodes.usageChanges();
    if (!cells) keptUsage.known.clear();
    for (const { node, resource, requested } of cells ?? []) {
      const column = keptUsage.known.get(resource);
      if (column) column[node] = requested;
    }
  }
  return keptUsage;
}
