# Nodes for simulating the Jobs in this folder: a GPU server, and two Ascend servers as their device
# plugin describes them.
apiVersion: v1
kind: Node
metadata:
  name: gpu-0
  labels:
    kubernetes.io/hostname: gpu-0
    kubernetes.io/os: linux
status:
  allocatable: { cpu: 128, memory: 1024Gi, pods: 110, nvidia.com/gpu: 8 }
  conditions: [{ type: Ready, status: "True" }]
---
apiVersion: v1
kind: Node
metadata:
  name: ascend-0
  labels:
    kubernetes.io/hostname: ascend-0
    kubernetes.io/os: linux
    accelerator: huawei-Ascend910
    accelerator-type: module-910b-8
    host-arch: huawei-arm
    mind-cluster/npu-chip-memory: 64G
    node.kubernetes.io/npu.chip.name: 910B3
    servertype: Ascend910B-20
  annotations:
    superPodID: "-1"
    baseDeviceInfos: >-
      {"Ascend910-0": {"IP": "10.20.0.10", "SuperDeviceID": 4294967295},
       "Ascend910-1": {"IP": "10.20.0.11", "SuperDeviceID": 4294967295},
       "Ascend910-2": {"IP": "10.20.0.12", "SuperDeviceID": 4294967295},
       "Ascend910-3": {"IP": "10.20.0.13", "SuperDeviceID": 4294967295},
       "Ascend910-4": {"IP": "10.20.0.14", "SuperDeviceID": 4294967295},
       "Ascend910-5": {"IP": "10.20.0.15", "SuperDeviceID": 4294967295},
       "Ascend910-6": {"IP": "10.20.0.16", "SuperDeviceID": 4294967295},
       "Ascend910-7": {"IP": "10.20.0.17", "SuperDeviceID": 4294967295}}
status:
  allocatable: { cpu: 192, memory: 1536Gi, pods: 110, huawei.com/Ascend910: 8 }
  addresses: [{ type: InternalIP, address: 192.0.2.11 }]
  conditions: [{ type: Ready, status: "True" }]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mindx-dl-deviceinfo-ascend-0
  namespace: kube-system
  labels:
    mx-consumer-cim: "true"
data:
  DeviceInfoCfg: >-
    {"DeviceInfo": {"DeviceList": {
    "huawei.com/Ascend910": "Ascend910-0,Ascend910-1,Ascend910-2,Ascend910-3,Ascend910-4,Ascend910-5,Ascend910-6,Ascend910-7",
    "huawei.com/Ascend910-Unhealthy": "", "huawei.com/Ascend910-NetworkUnhealthy": ""},
    "UpdateTime": 1735689600}, "SuperPodID": -1, "ServerIndex": -1}
---
apiVersion: v1
kind: Node
metadata:
  name: ascend-1
  labels:
    kubernetes.io/hostname: ascend-1
    kubernetes.io/os: linux
    accelerator: huawei-Ascend910
    accelerator-type: module-910b-8
    host-arch: huawei-arm
    mind-cluster/npu-chip-memory: 64G
    node.kubernetes.io/npu.chip.name: 910B3
    servertype: Ascend910B-20
  annotations:
    superPodID: "-1"
    baseDeviceInfos: >-
      {"Ascend910-0": {"IP": "10.20.1.10", "SuperDeviceID": 4294967295},
       "Ascend910-1": {"IP": "10.20.1.11", "SuperDeviceID": 4294967295},
       "Ascend910-2": {"IP": "10.20.1.12", "SuperDeviceID": 4294967295},
       "Ascend910-3": {"IP": "10.20.1.13", "SuperDeviceID": 4294967295},
       "Ascend910-4": {"IP": "10.20.1.14", "SuperDeviceID": 4294967295},
       "Ascend910-5": {"IP": "10.20.1.15", "SuperDeviceID": 4294967295},
       "Ascend910-6": {"IP": "10.20.1.16", "SuperDeviceID": 4294967295},
       "Ascend910-7": {"IP": "10.20.1.17", "SuperDeviceID": 4294967295}}
status:
  allocatable: { cpu: 192, memory: 1536Gi, pods: 110, huawei.com/Ascend910: 8 }
  addresses: [{ type: InternalIP, address: 192.0.2.12 }]
  conditions: [{ type: Ready, status: "True" }]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mindx-dl-deviceinfo-ascend-1
  namespace: kube-system
  labels:
    mx-consumer-cim: "true"
data:
  DeviceInfoCfg: >-
    {"DeviceInfo": {"DeviceList": {
    "huawei.com/Ascend910": "Ascend910-0,Ascend910-1,Ascend910-2,Ascend910-3,Ascend910-4,Ascend910-5,Ascend910-6,Ascend910-7",
    "huawei.com/Ascend910-Unhealthy": "", "huawei.com/Ascend910-NetworkUnhealthy": ""},
    "UpdateTime": 1735689600}, "SuperPodID": -1, "ServerIndex": -1}
