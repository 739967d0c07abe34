actions: enqueue, allocate, backfill
tiers:
  - plugins:
      - name: priority
      - name: gang
  - plugins:
      - name: predicates
      - name: cheapest-node
        arguments:
          priceLabel: example.com/price
          defaultPrice: 50
