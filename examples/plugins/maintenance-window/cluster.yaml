# Time starts at 08:00, and the node is serviced from 10:00 to 11:00. short ends before that and starts
# at once; long waits until 11:00.
apiVersion: v1
kind: Node
metadata:
  name: node-a
  creationTimestamp: "2030-01-31T08:00:00Z"
  annotations: {example.com/maintenance-window: "2030-01-31T10:00:00Z/2030-01-31T11:00:00Z"}
status:
  allocatable: {cpu: "8", memory: 64Gi, pods: "110"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: long
  annotations: {scoria.sh/run-for: 3h}
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          activeDeadlineSeconds: 14400
          containers:
            - {name: main, image: busybox, resources: {limits: {cpu: "2"}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: short
  annotations: {scoria.sh/run-for: 30m}
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          activeDeadlineSeconds: 3600
          containers:
            - {name: main, image: busybox, resources: {limits: {cpu: "2"}}}
