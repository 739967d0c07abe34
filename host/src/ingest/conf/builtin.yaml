# The conf that Scoria runs when it is given none.
actions: enqueue, allocate, backfill
tiers:
  - plugins:
      - { name: priority }
      - { name: gang, enablePreemptable: false }
      - { name: conformance }
  - plugins:
      - { name: overcommit }
      - { name: drf, enablePreemptable: false }
      - { name: predicates }
      - { name: proportion }
      - { name: nodeorder }
      - { name: binpack }
      - { name: reserve }
      - { name: ascend }
      - name: deviceshare
        arguments:
          deviceshare.VGPUEnable: true
          deviceshare.GPUSharingEnable: true
          deviceshare.GPUNumberEnable: true
      - { name: numa-aware }
      - { name: defrag }
      - name: network-topology-aware
        arguments:
          # This score visits every node after each placement.
          hypernode.binpack.normal-pod.enable: false
