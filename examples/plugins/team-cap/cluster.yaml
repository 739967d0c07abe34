# The team vision has two queues and a cap of 8 GPUs, so segment waits for detect although a node is empty.
apiVersion: v1
kind: Node
metadata:
  name: node-a
status:
  allocatable: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
status:
  allocatable: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c
status:
  allocatable: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: vision-dev
  labels: {example.com/team: vision}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: vision-prod
  labels: {example.com/team: vision}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: speech
  labels: {example.com/team: speech}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: detect
  annotations: {scoria.sh/run-for: 1h}
spec:
  queue: vision-dev
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {nvidia.com/gpu: "8"}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: segment
  annotations: {scoria.sh/run-for: 1h}
spec:
  queue: vision-prod
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {nvidia.com/gpu: "8"}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: transcribe
  annotations: {scoria.sh/run-for: 1h}
spec:
  queue: speech
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {nvidia.com/gpu: "8"}}}
