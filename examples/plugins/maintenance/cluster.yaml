# node-a is under maintenance. The job first runs on node-b, and second waits although node-a is empty.
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels: {example.com/maintenance: "true"}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: first
spec:
  schedulerName: volcano
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - name: main
              image: busybox
              resources:
                requests: {cpu: "6"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: second
spec:
  schedulerName: volcano
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          containers:
            - name: main
              image: busybox
              resources:
                requests: {cpu: "6"}
