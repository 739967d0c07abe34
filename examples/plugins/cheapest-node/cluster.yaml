# Two workers fill node-c, the cheapest, and the third goes to node-b. Without the plugin, node-a is filled first.
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels: {example.com/price: "32.77"}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels: {example.com/price: "12.24"}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c
  labels: {example.com/price: "9.5"}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  schedulerName: volcano
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          containers:
            - name: main
              image: busybox
              resources:
                requests: {cpu: "4"}
