# What format-1.snapshot holds. Neither file may change: they stand for the snapshots that users keep.
{apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {team: ml}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100, preemptionPolicy: Never}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec: {weight: 2, capability: {cpu: "12"}}
status: {state: Open}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: keep, namespace: ml}
spec: {minAvailable: 1, selector: {matchLabels: {app: train}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: ml, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: data, storageClassName: local}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  csi: {driver: disks, volumeHandle: d1}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: disks, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n2}, spec: {drivers: [{name: disks, allocatable: {count: 4}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap, namespace: ml}, spec: {hard: {requests.cpu: "100"}}}
---
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {zone: a}}
spec: {taints: [{key: gpu, effect: NoSchedule}]}
status: {allocatable: {cpu: "8", memory: 8Gi, nvidia.com/gpu: "2", pods: "10"}}
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {zone: b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "10"}, images: [{names: ["trainer:1"], sizeBytes: 900}]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: train, namespace: ml, uid: g1}
spec: {minMember: 1, queue: research, priorityClassName: high}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  namespace: ml
  uid: p0
  creationTimestamp: "2026-03-01T10:00:00Z"
  labels: {app: train, rank: "0"}
  annotations: {scheduling.k8s.io/group-name: train}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: train, uid: s1, controller: true}]
spec:
  schedulerName: batch
  nodeName: n1
  tolerations: [{key: gpu, operator: Exists}]
  containers: [{name: c, image: "trainer:1", resources: {limits: {cpu: "2", nvidia.com/gpu: "1"}}}]
status: {phase: Running, startTime: "2026-03-01T10:00:05Z"}
---
apiVersion: v1
kind: Pod
metadata: {name: train-1, namespace: ml, uid: p1, labels: {app: train}, annotations: {scheduling.k8s.io/group-name: train}}
spec:
  schedulerName: batch
  tolerations: [{key: gpu, operator: Exists}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: c, image: "trainer:1", resources: {limits: {cpu: "1"}}}]
---
# Its spec depends on its labels, so it is stored whole.
apiVersion: v1
kind: Pod
metadata: {name: spread, namespace: ml, uid: p2, labels: {app: web, hash: "7"}}
spec:
  schedulerName: batch
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [hash]}
  containers: [{name: c, image: web, resources: {limits: {cpu: "1"}}}]
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: tune, namespace: ml, uid: j1}
spec:
  schedulerName: batch
  queue: research
  plugins: {mpi: [--master=launcher]}
  tasks:
    - name: launcher
      replicas: 1
      template:
        spec:
          tolerations: [{key: gpu, operator: Exists}]
          containers: [{name: c, image: "trainer:1", resources: {limits: {cpu: "1", nvidia.com/gpu: "1"}}}]
---
apiVersion: v1
kind: Node
metadata:
  name: n3
  labels: {accelerator-type: module-910b-8, rack: r1}
  annotations: {scoria.sh/device-pools: '[{"resource": "example.com/fpga", "devices": [{"id": "f0"}]}]'}
spec: {unschedulable: true}
status:
  allocatable: {cpu: "1", example.com/fpga: "1", huawei.com/Ascend910: "2", pods: "10"}
  addresses: [{type: InternalIP, address: 192.0.2.3}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: mindx-dl-deviceinfo-n3, namespace: kube-system, labels: {mx-consumer-cim: "true"}}
data: {DeviceInfoCfg: '{"DeviceInfo": {"DeviceList": {"huawei.com/Ascend910": "Ascend910-0,Ascend910-1"}}}'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: basic-tor-node-cm, namespace: kube-system}
data: {tor_info: '{"tor_list": [{"tor_id": 0, "tor_ip": "192.0.2.1", "server": [{"server_ip": "192.0.2.3"}]}]}'}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata: {name: leaf}
spec: {tier: 1, members: [{type: Node, selector: {regexMatch: {pattern: "^n[12]$"}}}]}
---
apiVersion: nodeinfo.volcano.sh/v1alpha1
kind: Numatopology
metadata: {name: n3}
spec:
  policies: {CPUManagerPolicy: static, TopologyManagerPolicy: best-effort}
  numares: {cpu: {allocatable: "0"}}
  cpuDetail: {"0": {numa: 0}}
---
{apiVersion: kai.scheduler/v1alpha1, kind: Topology, metadata: {name: racks}, spec: {levels: [{nodeLabel: rack}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta1, kind: Topology, metadata: {name: zones}, spec: {levels: [{nodeLabel: zone}]}}
