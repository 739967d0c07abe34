// The hook call in progress.

/** Tells this call from every other. */
export let serial = 0;
let sawOtherNodes = false;

/**
 * Says that this answer for a node may depend on any other node. The SDK calls it for you. Call it
 * yourself after reading other nodes through `wit`.
 */
export function dependOnOtherNodes() {
  sawOtherNodes = true;
}

/** @returns {import("scoria:plugin/types@0.1.0").Reach} */
export function reach() {
  return sawOtherNodes ? { tag: "everywhere" } : { tag: "local", val: 0n };
}

/**
 * Wraps each function of a family that the host calls.
 * @template {Record<string, (...values: any[]) => unknown>} Family
 * @param {Family} family
 * @returns {Family}
 */
export function serve(family) {
  const entries = Object.entries(family).map(([name, hook]) => [
    name,
    (/** @type {unknown[]} */ ...values) => {
      serial++;
      sawOtherNodes = false;
      try {
        return hook(...values);
      } catch (error) {
        // A thrown string is how `configure` refuses its arguments.
        throw name === "configure" && typeof error === "string" ? error : describe(error);
      }
    },
  ]);
  return Object.fromEntries(entries);
}

/**
 * The engine prints what is thrown, and the host quotes the last lines of that. An error's own stack
 * is too long, and names lines of the bundle.
 * @param {unknown} error
 */
function describe(error) {
  const table = /** @type {{ scoriaPlaces?: (string | 0)[] }} */ (globalThis).scoriaPlaces ?? [];
  const frames = (error instanceof Error && error.stack) || "";
  const places = [...frames.matchAll(/:(\d+):\d+$/gm)]
    .map(([, line]) => table[Number(line) - 1])
    .filter(Boolean);
  const message = String(error).replace(/\s+/g, " ").slice(0, 400);
  return places.length ? `${message}, at ${places.slice(0, 3).join(", from ")}` : message;
}
