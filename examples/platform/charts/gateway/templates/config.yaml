apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  default.conf: |
    server {
      listen 8080;
      server_name "~^(?<namespace>staging|prod|pr-[0-9]+)\.{{ regexQuoteMeta .Values.domain }}$";
      resolver kube-dns.kube-system.svc.cluster.local;
      location / {
        proxy_pass http://api.$namespace.svc.cluster.local;
      }
    }
