actions: enqueue, allocate, backfill
tiers:
  - plugins:
      - name: priority
      - name: earliest-deadline
        arguments:
          annotation: example.com/deadline
      - name: gang
  - plugins:
      - name: predicates
