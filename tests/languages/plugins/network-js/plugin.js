// Takes the last device that is offered, and lets a gang lie anywhere.

import { plugin } from "scoria";

export default plugin({
  name: "network",
  chooseDevices: (_pod, _resource, _ask, _shapes, pools) => ({
    picks: pools.map(({ offered }) => {
      const devices = offered && 1n << BigInt(offered.toString(2).length - 1);
      return { tag: "chosen", val: { devices, alternatives: 0n, score: 0, attributes: [] } };
    }),
    reasons: [],
  }),
  arrange: () => ({ tag: "anywhere" }),
});
