apiVersion: v1
kind: ConfigMap
metadata: {name: vault}
data:
  setting: {{ .Values.setting | quote }}
