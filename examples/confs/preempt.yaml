# Urgent jobs evict routine ones, and pods are packed. See what that changes:
#   scoria compare examples/clusters/gpu-cluster.yaml --conf examples/confs/preempt.yaml
actions: enqueue, allocate, gangpreempt, backfill
tiers:
  - plugins:
      - { name: priority }
      - { name: gang }
      - { name: conformance }
  - plugins:
      - { name: predicates }
      - { name: proportion }
      - { name: binpack }
