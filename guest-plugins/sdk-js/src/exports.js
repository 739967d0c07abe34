// What the host calls. A build exports only the families that the plugin implements.

import authored from "scoria-plugin";
import { readArguments } from "./arguments.js";
import { reach, serve } from "./call.js";
import { now } from "./cluster.js";
import { Node } from "./node.js";
import { Job, Pod, Queue } from "./objects.js";
import { names, Resources } from "./resources.js";

/** @import { Key, Plugin, Vote } from "./hooks.js" */

/** A copy, in which `arguments` become the values. */
const plugin = { .../** @type {Plugin} */ (authored).definition };

/** A verdict is one byte. The last two are kept for the reasons that do not fit. */
const MOST_REASONS = 253;

// The engine's own clock is turned off, so `Date` is given the cycle's.
globalThis.Date = new Proxy(Date, {
  construct: (date, values, target) =>
    Reflect.construct(date, values.length ? values : [1000 * now()], target),
  get: (date, key) => (key === "now" ? () => 1000 * now() : Reflect.get(date, key)),
});

/**
 * Refuses an answer of the wrong type, which could else be taken for consent.
 * @param {string} hook
 * @param {unknown} answer
 * @param {string} expected
 * @returns {never}
 */
function wrongAnswer(hook, answer, expected) {
  throw new TypeError(`${hook} returned ${answer}, where ${expected} is expected`);
}

/**
 * @param {string} hook
 * @param {unknown} value
 */
function number(hook, value) {
  return typeof value === "number" ? value : wrongAnswer(hook, value, "a number");
}

/**
 * @param {"queueKey" | "jobKey" | "taskKey" | "victimKey"} hook
 * @param {Uint32Array} ids
 * @param {(id: number) => Key | undefined} key
 */
function keys(hook, ids, key) {
  if (!plugin[hook]) return undefined;
  const all = Array.from(ids, (id) => [key(id)].flat());
  return {
    lengths: Uint8Array.from(all, (one) => Math.min(one.length, 255)),
    numbers: Float64Array.from(all.flat(), (part) => number(hook, part)),
  };
}

/**
 * @param {"valid" | "enqueueable" | "overused" | "allocatable" | "mayReclaim"} hook
 * @param {Vote} given
 * @returns {import("scoria:plugin/admit@0.1.0").Vote | undefined}
 */
function vote(hook, given) {
  if (!plugin[hook]) return undefined;
  if (given === undefined || given === null) return { tag: "abstain" };
  if (given === "permit" || given === "last-resort") return { tag: given };
  if (typeof given.reason !== "string" || typeof given.message !== "string") {
    wrongAnswer(hook, given, 'nothing, "permit", "last-resort" or { reason, message }');
  }
  return { tag: "reject", val: { advice: "", moreNodesHelp: false, untilEased: false, ...given } };
}

/** @param {Uint32Array} ids */
function podsOf(ids) {
  return Array.from(ids, (id) => new Pod(id));
}

/** @type {typeof import("scoria:plugin/lifecycle@0.1.0")} */
export const lifecycle = serve({
  configure(settings) {
    const values = readArguments(plugin.arguments ?? {}, settings.arguments);
    if (typeof values === "string") throw values;
    plugin.arguments = values;
    const setup = { hierarchy: settings.hierarchy, notes: [] };
    const refusal = plugin.configure?.(setup);
    if (refusal) throw String(refusal);
    return { name: plugin.name ?? "", version: plugin.version ?? "0.1.0", notes: setup.notes };
  },
});

/** @type {typeof import("scoria:plugin/order@0.1.0")} */
export const order = serve({
  queueKeys: (ids) => keys("queueKey", ids, (id) => plugin.queueKey?.(new Queue(id))),
  queuesMovedBy(id) {
    const moved = plugin.queuesMovedBy?.(new Queue(id));
    return moved && Uint32Array.from(moved, (queue) => queue.id);
  },
  jobKeys: (ids) => keys("jobKey", ids, (id) => plugin.jobKey?.(new Job(id))),
  taskKeys: (ids) => keys("taskKey", ids, (id) => plugin.taskKey?.(new Pod(id))),
  victimKeys(asker, ids) {
    const job = new Job(asker);
    return keys("victimKey", ids, (id) => plugin.victimKey?.(job, new Pod(id)));
  },
});

/** @type {typeof import("scoria:plugin/admit@0.1.0")} */
export const admit = serve({
  valid: (job) => vote("valid", plugin.valid?.(new Job(job))),
  enqueueable: (job) => vote("enqueueable", plugin.enqueueable?.(new Job(job))),
  overused: (queue) => vote("overused", plugin.overused?.(new Queue(queue))),
  allocatable: (job, ask) =>
    vote("allocatable", plugin.allocatable?.(new Job(job), new Resources(ask))),
  mayReclaim: (job, ask) =>
    vote("mayReclaim", plugin.mayReclaim?.(new Job(job), new Resources(ask))),
});

/** @type {typeof import("scoria:plugin/gang@0.1.0")} */
export const gang = serve({
  shortfall(job) {
    const need = plugin.shortfall ? plugin.shortfall(new Job(job)) : 0;
    const { members, roles } = typeof need === "object" ? need : { members: need, roles: [] };
    const count = (/** @type {number} */ pods) => Math.max(number("shortfall", pods), 0);
    return { members: count(members), roles: Uint32Array.from(roles, count) };
  },
  starving: (job) => plugin.starving && Boolean(plugin.starving(new Job(job))),
});

/** @type {typeof import("scoria:plugin/filter@0.1.0")} */
export const filter = serve({
  checks: () => ["filter"],
  runCheck(_check, id, rows) {
    const pod = new Pod(id);
    const codes = new Uint8Array(rows.length);
    /** @type {import("scoria:plugin/filter@0.1.0").Reason[]} */
    const reasons = [];
    const codeOf = (/** @type {string} */ text, /** @type {boolean} */ resolvable) =>
      1 + reasons.findIndex((known) => known.text === text && known.resolvable === resolvable);
    for (let at = 0; at < rows.length; at++) {
      const verdict = plugin.filter?.(pod, new Node(rows[at]));
      if (verdict === undefined || verdict === null) continue;
      let text = typeof verdict === "string" ? verdict : verdict.text;
      if (typeof text !== "string") wrongAnswer("filter", verdict, "nothing or a reason");
      const resolvable = typeof verdict === "object" && Boolean(verdict.resolvable);
      if (reasons.length >= MOST_REASONS && !codeOf(text, resolvable)) {
        text = "node(s) were refused for other reasons";
      }
      codes[at] = codeOf(text, resolvable) || reasons.push({ text, resolvable });
    }
    return { verdicts: { tag: "listed", val: codes }, reasons, reach: reach() };
  },
});

/** @type {typeof import("scoria:plugin/score@0.1.0")} */
export const score = serve({
  terms: () => [
    { name: "score", weight: plugin.scoreWeight?.() ?? 1, scale: plugin.scale ?? "raw" },
  ],
  runTerm(_term, id, rows) {
    const pod = new Pod(id);
    const values = new Float64Array(rows.length);
    for (let at = 0; at < rows.length; at++) {
      values[at] = number("score", plugin.score?.(pod, new Node(rows[at])));
    }
    return { values: { tag: "listed", val: values }, reach: reach() };
  },
});

/** @type {typeof import("scoria:plugin/evict@0.1.0")} */
export const evict = serve({
  offers: (purpose) => !plugin.offers || Boolean(plugin.offers(purpose)),
  judge(purpose, wholeGangs, asker, candidates) {
    const eviction = { purpose, wholeGangs, asker: new Job(asker) };
    return podsOf(candidates).map((pod) => {
      const stance = plugin.stance?.(eviction, pod);
      if (stance === undefined || stance === null) return { tag: "abstain" };
      if (stance === "offer") return { tag: stance };
      if (typeof stance.protect === "string") return { tag: "protect", val: stance.protect };
      return wrongAnswer("stance", stance, 'nothing, "offer" or { protect }');
    });
  },
});

/** @type {typeof import("scoria:plugin/hold@0.1.0")} */
export const hold = serve({
  wantsHold: (waiter) => plugin.wantsHold?.({ ...waiter, job: new Job(waiter.job) }) ?? "no",
  lastingOwners: () => plugin.lastingOwners?.() ?? [],
  mayBorrow: (holder, expected, borrower) =>
    Boolean(plugin.mayBorrow?.(new Job(holder), expected, new Job(borrower))),
});

/** @type {typeof import("scoria:plugin/devices@0.1.0")} */
export const devices = serve({
  choose: (pod, resource, ask, shapes, pools) =>
    plugin.chooseDevices?.(new Pod(pod), names.get(resource), ask, shapes, pools),
});

/** @type {typeof import("scoria:plugin/domains@0.1.0")} */
export const domains = serve({
  arrange: (job, pods) => plugin.arrange?.(new Job(job), podsOf(pods)) ?? { tag: "anywhere" },
});
