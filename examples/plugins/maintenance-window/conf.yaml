actions: enqueue, allocate, backfill
tiers:
  - plugins:
      - name: priority
      - name: gang
  - plugins:
      - name: predicates
      - name: maintenance-window
        arguments:
          defaultRunSeconds: 86400
