apiVersion: apps/v1
kind: Deployment
metadata: {name: vault}
spec:
  replicas: 1
  selector:
    matchLabels: {app: vault}
  template:
    metadata:
      labels: {app: vault}
      annotations:
        checksum/secret: {{ include (print .Template.BasePath "/drawn.yaml") . | sha256sum }}
        checksum/kept: {{ include (print .Template.BasePath "/kept.yaml") . | sha256sum }}
        rendered: {{ now | date "2006-01-02T15:04:05.000" | quote }}
    spec:
      containers:
        - name: vault
          image: vault.example/vault:1
          envFrom: [{secretRef: {name: drawn}}, {secretRef: {name: kept}}]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
