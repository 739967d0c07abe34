# The node takes one job at a time: report, then backup, then archive, which has no deadline.
# The deadline of typo is no time, so it is held.
apiVersion: v1
kind: Node
metadata:
  name: node-a
status:
  allocatable: {cpu: "8", memory: 64Gi, pods: "110"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: archive
  annotations: {scoria.sh/run-for: 1h}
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
  name: backup
  annotations: {scoria.sh/run-for: 1h, example.com/deadline: "2030-01-31T18:00:00Z"}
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
  name: report
  annotations: {scoria.sh/run-for: 1h, example.com/deadline: "2030-01-31T19:00:00+02:00"}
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
  name: typo
  annotations: {scoria.sh/run-for: 1h, example.com/deadline: "tomorrow"}
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {limits: {cpu: "8"}}}
