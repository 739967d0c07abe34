actions: enqueue, allocate, backfill
tiers:
  - plugins:
      - name: priority
      - name: gang
  - plugins:
      - name: predicates
      - name: team-cap
        arguments:
          caps: {vision: 8, speech: 16}
