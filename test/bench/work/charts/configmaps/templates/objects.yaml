{{- range $i := until (int .Values.count) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings-{{ $i }}
  namespace: {{ $.Release.Namespace }}
  labels:
    app: bench
data:
  index: "{{ $i }}"
  upstream: http://backend-{{ $i }}.example.com:8080
  version: "{{ if eq $i 0 }}{{ $.Values.version }}{{ else }}1{{ end }}"
{{- end }}
