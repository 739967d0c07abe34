/** @import { Hooks, Plugin, Values } from "./hooks.js" */

const HOOKS = {
  order: ["queueKey", "queuesMovedBy", "jobKey", "taskKey", "victimKey"],
  admit: ["valid", "enqueueable", "overused", "allocatable", "mayReclaim"],
  gang: ["shortfall", "starving"],
  filter: ["filter"],
  score: ["score", "scale", "scoreWeight"],
  evict: ["stance", "offers"],
  hold: ["wantsHold", "lastingOwners", "mayBorrow"],
  devices: ["chooseDevices"],
  domains: ["arrange"],
};
const KNOWN = ["name", "version", "arguments", "configure", ...Object.values(HOOKS).flat()];

/**
 * Defines the plugin. `arguments` declares each argument of the conf by its default value or, if it
 * is required, by `String`, `Number`, `Boolean`, `Array` or `Object`. Hooks find the values in
 * `this.arguments`.
 * @template {Record<string, unknown>} [Declared={}]
 * @param {Hooks & { arguments?: Declared } & ThisType<{ arguments: Values<Declared> }>} definition
 * @returns {Plugin}
 */
export function plugin(definition) {
  // A misspelt hook would else never be called.
  const unknown = Object.keys(definition).find((key) => !KNOWN.includes(key));
  if (unknown) throw new Error(`\`${unknown}\` is not one of ${KNOWN.join(", ")}`);
  const families = Object.entries(HOOKS)
    .filter(([, hooks]) => hooks.some((hook) => hook in definition))
    .map(([family]) => family);
  return { definition, families };
}
