apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "scoria.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "scoria.clusterName" . }}
  labels:
    {{- include "scoria.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch, update]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, storageclasses]
    verbs: [list, watch]
  {{- if .Values.nodeLocks }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, update]
  {{- end }}
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [nodeinfo.volcano.sh]
    resources: [numatopologies]
    verbs: [list, watch]
  - apiGroups: [kai.scheduler, kueue.x-k8s.io]
    resources: [topologies]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch, update]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [get, list, watch, create]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [update]
  {{- if include "scoria.controllers" . }}
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch, delete]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs/status, jobs/finalizers]
    verbs: [update]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [list, watch, delete]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, create, delete]
  # A Queue that is closed with its parent gets an annotation.
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, update, delete]
  # What Jobs' volumes and plugins need. None of these is listed or watched for that.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [services, persistentvolumeclaims]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [services]
    verbs: [delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, delete]
  # A plain pod's PodGroup takes annotations from the pod's controller.
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "scoria.clusterName" . }}
  labels:
    {{- include "scoria.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "scoria.clusterName" . }}
subjects:
  {{- include "scoria.subjects" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "scoria.metadata" . | nindent 2 }}
rules:
  # It answers on plugins' ConfigMaps, and keeps their last good versions in others.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  {{- with .Values.pluginPullSecrets }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson . }}
    verbs: [get]
  {{- end }}
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [volcano]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "scoria.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name | quote }}
subjects:
  {{- include "scoria.subjects" . | nindent 2 }}
---
# Ascend's agents publish the health of chips, and administrators the switches, in kube-system.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "scoria.clusterName" . }}
  namespace: kube-system
  labels:
    {{- include "scoria.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "scoria.clusterName" . }}
  namespace: kube-system
  labels:
    {{- include "scoria.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "scoria.clusterName" . }}
subjects:
  {{- include "scoria.subjects" . | nindent 2 }}
