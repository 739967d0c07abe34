# One object of each kind, with every field set.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: { name: full }
spec:
  minAvailable: 2
  minSuccess: 1
  maxRetry: 0
  queue: full
  priorityClassName: urgent
  schedulerName: volcano
  runningEstimate: 1h
  ttlSecondsAfterFinished: 0
  networkTopology: &topology { mode: soft, highestTierAllowed: 0, highestTierName: rack }
  plugins: { ssh: [--no-root] }
  policies: &policies
    - { event: "*", events: [PodPending, TaskFailed], exitCode: -1, action: RestartJob, timeout: 5m }
  volumes:
    - mountPath: /data
      volumeClaimName: data
      volumeClaim: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
  tasks:
    - name: worker
      replicas: 2
      minAvailable: 2
      maxRetry: 1
      policies: *policies
      topologyPolicy: single-numa-node
      dependsOn: { name: [master], iteration: any }
      partitionPolicy:
        { totalPartitions: 1, partitionSize: 2, minPartitions: 1, networkTopology: *topology }
      template:
        metadata: { labels: { team: vision }, finalizers: [example.com/keep] }
        spec:
          containers: [{ name: main, image: work, resources: { limits: { cpu: 1, memory: 1Gi } } }]
status:
  state: { phase: Restarting, reason: r, message: m, lastTransitionTime: &time "2026-01-01T00:00:00Z" }
  conditions: [{ status: Pending, lastTransitionTime: *time }]
  minAvailable: 2
  pending: 1
  running: 1
  succeeded: 1
  failed: 1
  terminating: 1
  unknown: 1
  retryCount: 1
  version: 1
  runningDuration: 1m
  taskStatusCount: { worker: { phase: { Running: 1 } } }
  controlledResources: { plugin-ssh: ssh }
---
apiVersion: bus.volcano.sh/v1alpha1
kind: Command
metadata: { name: full }
action: AbortJob
reason: r
message: m
target:
  { apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: full, uid: u, controller: true, blockOwnerDeletion: true }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: full }
spec:
  minMember: 0
  minTaskMember: { worker: 1 }
  minResources: { cpu: 2, memory: 1.5Gi, a: "+.5", b: "5.", c: "1e-3", d: 100n, e: 1E }
  queue: full
  priorityClassName: urgent
  networkTopology: &topology { mode: hard, highestTierAllowed: 2, highestTierName: rack }
  subGroupPolicy:
    - name: blocks
      subGroupSize: 2
      minSubGroups: 1
      matchLabelKeys: [block]
      networkTopology: *topology
      labelSelector:
        matchLabels: { task: worker }
        matchExpressions: [{ key: team, operator: In, values: [vision] }]
status:
  phase: Inqueue
  running: 1
  succeeded: 1
  failed: 1
  conditions:
    - type: Unschedulable
      status: "True"
      reason: r
      message: m
      transitionID: t
      lastTransitionTime: "2026-01-01T00:00:00Z"
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: full }
spec:
  weight: 65535
  priority: 0
  parent: root
  type: kube
  reclaimable: false
  dequeueStrategy: fifo
  capability: &amounts { cpu: 500m, nvidia.com/gpu: 8 }
  deserved: *amounts
  guarantee: { resource: *amounts }
  extendClusters: [{ name: east, weight: 1, capacity: *amounts }]
  affinity:
    nodeGroupAffinity: &groups
      requiredDuringSchedulingIgnoredDuringExecution: [a]
      preferredDuringSchedulingIgnoredDuringExecution: [b]
    nodeGroupAntiAffinity: *groups
status:
  state: Closing
  allocated: *amounts
  reservation: { nodes: [n0], resource: *amounts }
  pending: 1
  inqueue: 1
  running: 1
  unknown: 1
  completed: 1
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: { name: full }
spec:
  tier: 0
  tierName: rack
  members:
    - { type: HyperNode, selector: { exactMatch: { name: leaf } } }
    - { type: Node, selector: { regexMatch: { pattern: ^n } } }
    - { type: Node, selector: { labelMatch: { matchLabels: { rack: a } } } }
status:
  nodeCount: 2
  conditions:
    - type: Ready
      status: "True"
      reason: r
      message: m
      observedGeneration: 1
      lastTransitionTime: "2026-01-01T00:00:00Z"
---
apiVersion: nodeinfo.volcano.sh/v1alpha1
kind: Numatopology
metadata: { name: full }
spec:
  policies: { TopologyManagerPolicy: restricted }
  cpuDetail: { "0": { numa: 0, socket: 0, core: 0 } }
  numares: { cpu: { allocatable: 0-3, capacity: 4 } }
  resReserved: { cpu: "1" }
  podAllocations:
    - { namespace: default, name: a, uid: u, containerAllocations: [{ name: main, allocations: { cpu: "2" } }] }
