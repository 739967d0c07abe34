{{- if .Values.conf }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: volcano-scheduler-configmap
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "scoria.labels" . | nindent 4 }}
data:
  volcano-scheduler.conf: {{ .Values.conf | toYaml | indent 2 | trim }}
{{- end }}
