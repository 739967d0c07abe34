{{- if .Values.jobReports.enabled }}
{{- $name := printf "%s-%s-reports" .Release.Namespace .Release.Name | quote }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "scoria.labels" . | nindent 4 }}
rules:
  # A job's summary is in the job's namespace.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, update, delete]
  # For mindx-dl and cluster-system. RBAC cannot limit a create by name.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [mindxdl.gitee.com]
    resources: [ascendjobs]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "scoria.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  {{- include "scoria.subjects" . | nindent 2 }}
{{- end }}
