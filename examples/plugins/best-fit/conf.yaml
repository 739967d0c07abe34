actions: allocate
tiers:
  - plugins:
      - name: predicates
      - name: deviceshare
      - name: best-fit
        arguments: { cpus: 128, gpus: 8 }
