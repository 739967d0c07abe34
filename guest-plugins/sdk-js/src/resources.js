// Resources, and amounts of them.

import { LazyMap } from "./lazy.js";
import { cluster } from "./wit.js";

export const ids = new LazyMap((/** @type {string} */ name) => cluster.resourceByName(name));
export const names = new LazyMap((/** @type {number} */ id) => cluster.resourceName(id));

/**
 * Amounts by name, in millicores for `cpu`, bytes for `memory`, and else whole units.
 * @extends {Map<string, number>}
 */
export class Resources extends Map {
  /** @param {import("scoria:plugin/types@0.1.0").Amount[]} amounts */
  constructor(amounts) {
    super(amounts.map(({ resource, value }) => [names.get(resource), value]));
  }

  /**
   * One amount; 0 if it is not listed.
   * @param {string} name
   */
  get(name) {
    return super.get(name) ?? 0;
  }
}
