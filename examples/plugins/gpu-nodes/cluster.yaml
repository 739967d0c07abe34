# etl-1 fills the CPU node, and etl-2 waits although the GPU node has room. monitor is exempt.
apiVersion: v1
kind: Node
metadata:
  name: cpu-node
status:
  allocatable: {cpu: "8", memory: 64Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-node
status:
  allocatable: {cpu: "32", memory: 64Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: etl-1
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {cpu: "8"}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: etl-2
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {cpu: "8"}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: monitor
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        metadata:
          labels: {example.com/allow-gpu-nodes: "true"}
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {cpu: "1"}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {cpu: "8", nvidia.com/gpu: "8"}}}
