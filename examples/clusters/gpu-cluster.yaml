# A small GPU cluster and a few hours of its work. `scoria simulate` runs this file when it is given
# no other. The `scoria.sh` annotations say when jobs arrive and how long their pods run.
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {kubernetes.io/hostname: gpu-1, accelerator: a100}
status:
  allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: {kubernetes.io/hostname: gpu-2, accelerator: a100}
status:
  allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
  labels: {kubernetes.io/hostname: gpu-3, accelerator: a100}
status:
  allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-4
  labels: {kubernetes.io/hostname: gpu-4, accelerator: a100}
status:
  allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8", pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: serving-1
  labels: {kubernetes.io/hostname: serving-1, accelerator: l4}
spec:
  taints: [{key: dedicated, value: serving, effect: NoSchedule}]
status:
  allocatable: {cpu: "48", memory: 192Gi, nvidia.com/gpu: "4", pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: cpu-1
  labels: {kubernetes.io/hostname: cpu-1}
status:
  allocatable: {cpu: "64", memory: 256Gi, pods: "110"}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec: {weight: 2}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: production}
spec: {weight: 1}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: routine}
value: 100
---
# A plain pod. It gets a PodGroup of its own, and runs to the end.
apiVersion: v1
kind: Pod
metadata:
  name: chat-server
  annotations: {scheduling.volcano.sh/queue-name: production}
spec:
  schedulerName: volcano
  nodeSelector: {accelerator: l4}
  tolerations: [{key: dedicated, value: serving, effect: NoSchedule}]
  containers:
    - name: main
      image: example.com/server
      resources:
        limits: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "2"}
---
# A gang of three whole nodes.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pretrain
  annotations: {scoria.sh/run-for: 2h}
spec:
  queue: research
  priorityClassName: routine
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/trainer
              resources:
                limits: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
# Any one trial may start alone, so they take turns on the node that is left.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: sweep
  annotations: {scoria.sh/submit-at: 5m, scoria.sh/run-for: 40m}
spec:
  queue: research
  priorityClassName: routine
  minAvailable: 1
  tasks:
    - name: trial
      replicas: 6
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/trainer
              resources:
                limits: {cpu: "16", memory: 96Gi, nvidia.com/gpu: "2"}
---
# The loader gets its pods once the extractor is up.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: etl
  annotations: {scoria.sh/submit-at: 10m, scoria.sh/run-for: 30m}
spec:
  queue: production
  priorityClassName: routine
  tasks:
    - name: extract
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/etl
              resources:
                limits: {cpu: "8", memory: 32Gi}
    - name: load
      replicas: 2
      dependsOn: {name: [extract]}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/etl
              resources:
                limits: {cpu: "4", memory: 16Gi}
---
# It waits for pretrain, and then for finetune.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: ablation
  annotations: {scoria.sh/submit-at: 20m, scoria.sh/run-for: 1h}
spec:
  queue: research
  priorityClassName: routine
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/trainer
              resources:
                limits: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
# It arrives after ablation, and goes first because of its priority.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: finetune
  annotations: {scoria.sh/submit-at: 30m, scoria.sh/run-for: 45m}
spec:
  queue: research
  priorityClassName: urgent
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/trainer
              resources:
                limits: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
# It cannot start: it asks for 16 GPUs in one pod. Try `scoria explain oversized` on this file.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: oversized
  annotations: {scoria.sh/submit-at: 1h}
spec:
  queue: research
  priorityClassName: routine
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: example.com/trainer
              resources:
                limits: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "16"}
