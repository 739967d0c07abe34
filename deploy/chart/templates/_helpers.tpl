{{/* The labels that tell this release's pods from all others. */}}
{{- define "scoria.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "scoria.labels" -}}
{{ include "scoria.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object in the release's namespace. */}}
{{- define "scoria.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "scoria.labels" . | nindent 2 }}
{{- end }}

{{/* The name of a cluster-wide object, which must not clash with another namespace's release. */}}
{{- define "scoria.clusterName" -}}
{{ printf "%s-%s" .Release.Namespace .Release.Name | quote }}
{{- end }}

{{- define "scoria.subjects" -}}
- kind: ServiceAccount
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/*
Fails while Volcano's scheduler runs: by default it takes no Lease, so both would hand out the same room.
A dry run binds nothing, and a scheduler of another name has other pods.
*/}}
{{- define "scoria.refuseSecondScheduler" -}}
{{- $flags := join " " .Values.extraArgs }}
{{- if not (regexMatch "(^| )(--dry-run(=true)?( |$)|--scheduler-name)" $flags) }}
{{- range (lookup "apps/v1" "Deployment" "" "").items }}
{{- if and (eq (dig "metadata" "labels" "app" "" .) "volcano-scheduler") (gt (int .spec.replicas) 0) }}
{{- $scale := printf "kubectl -n %s scale deployment %s --replicas=0" .metadata.namespace .metadata.name }}
{{- fail (printf "Volcano's scheduler runs, and the two would hand out the same room. Stop it first: %s" $scale) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Not empty if the controllers are on. */}}
{{- define "scoria.controllers" -}}
{{- $choice := toString .Values.controllers }}
{{- if not (has $choice (list "true" "false" "auto")) }}
{{- fail "controllers must be true, false or auto" }}
{{- end }}
{{- if eq $choice "auto" }}
{{- range (lookup "apps/v1" "Deployment" "" "").items }}
{{- if eq (dig "metadata" "labels" "app" "" .) "volcano-controller" }}
{{- $choice = "false" }}
{{- end }}
{{- end }}
{{- end }}
{{- if ne $choice "false" }}on{{ end }}
{{- end }}
