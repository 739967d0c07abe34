// The generated bindings, for what the SDK does not wrap. They take each object's `id`.

export * as candidates from "scoria:plugin/candidates@0.1.0";
export * as cluster from "scoria:plugin/cluster@0.1.0";
export * as hardware from "scoria:plugin/hardware@0.1.0";
export * as jobs from "scoria:plugin/jobs@0.1.0";
export * as nodeGroups from "scoria:plugin/node-groups@0.1.0";
export * as nodes from "scoria:plugin/nodes@0.1.0";
export * as peers from "scoria:plugin/peers@0.1.0";
export * as pods from "scoria:plugin/pods@0.1.0";
export * as queues from "scoria:plugin/queues@0.1.0";
export * as quotas from "scoria:plugin/quotas@0.1.0";
export * as topology from "scoria:plugin/topology@0.1.0";
export * as volumes from "scoria:plugin/volumes@0.1.0";
