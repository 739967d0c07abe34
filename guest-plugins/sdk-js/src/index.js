// Write Scoria scheduler plugins in JavaScript.
//
// `plugin.js` has `export default plugin({ ... })`. Facts are fetched when a hook first asks for
// them, and the host reuses each answer until a fact that it read changes. So a hook must answer
// from its arguments and from what it reads in that very call.

export { dependOnOtherNodes } from "./call.js";
export * as cluster from "./cluster.js";
export { Node } from "./node.js";
export { Job, Pod, Queue } from "./objects.js";
export { plugin } from "./plugin.js";
export { Resources } from "./resources.js";
export * as wit from "./wit.js";
