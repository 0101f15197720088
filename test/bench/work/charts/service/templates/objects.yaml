---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: app
  namespace: {{ .Release.Namespace }}
  labels:
    app: bench
---
apiVersion: v1
kind: Secret
metadata:
  name: app
  namespace: {{ .Release.Namespace }}
  labels:
    app: bench
data:
  TOKEN: {{ printf "token-of-%s" .Release.Namespace | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  namespace: {{ .Release.Namespace }}
  labels:
    app: bench
data:
  LOG_LEVEL: info
---
apiVersion: v1
kind: Service
metadata:
  name: app
  namespace: {{ .Release.Namespace }}
  labels:
    app: bench
spec:
  selector:
    app: bench
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  namespace: {{ .Release.Namespace }}
  labels:
    app: bench
spec:
  replicas: 1
  selector:
    matchLabels:
      app: bench
  template:
    metadata:
      labels:
        app: bench
    spec:
      serviceAccountName: app
      containers:
        - name: app
          image: registry.example/app:{{ .Values.version }}
          ports:
            - containerPort: 8080
          envFrom:
            - configMapRef:
                name: app
            - secretRef:
                name: app
