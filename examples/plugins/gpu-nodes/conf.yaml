actions: enqueue, allocate, backfill
tiers:
  - plugins:
      - name: priority
      - name: gang
  - plugins:
      - name: predicates
      - name: gpu-nodes
        arguments:
          resource: nvidia.com/gpu
