// Has the two families that the host does not call yet.

import { plugin } from "scoria";

export default plugin({
  name: "network",
  chooseDevices: () => undefined,
  arrange: () => ({ tag: "anywhere" }),
});
