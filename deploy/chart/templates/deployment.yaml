{{- include "scoria.refuseSecondScheduler" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "scoria.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "scoria.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "scoria.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "scoria.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: scheduler
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --leader-elect=true
            - --leader-elect-resource-namespace={{ .Release.Namespace }}
            - --enable-healthz=true
            - --enable-metrics=true
            {{- if include "scoria.controllers" . }}
            - --controllers=true
            {{- end }}
            {{- if .Values.jobReports.enabled }}
            - --job-reports=true
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: health
              containerPort: 11251
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- if .Values.jobReports.enabled }}
          volumeMounts:
            - name: job-log
              mountPath: /var/log/mindx-dl/clusterd
      volumes:
        - name: job-log
          {{- toYaml (.Values.jobReports.logVolume | default (dict "emptyDir" dict)) | nindent 10 }}
      {{- end }}
