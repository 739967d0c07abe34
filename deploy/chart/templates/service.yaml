# Headless, so that Prometheus finds each replica.
apiVersion: v1
kind: Service
metadata:
  {{- include "scoria.metadata" . | nindent 2 }}
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "8080"
spec:
  clusterIP: None
  selector:
    {{- include "scoria.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
