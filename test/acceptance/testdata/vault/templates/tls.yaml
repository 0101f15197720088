{{- $ca := genCA "vault-ca" 3650 }}
{{- $cert := genSignedCert "vault" nil (list "vault.example") (int .Values.days) $ca }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data:
  ca.crt: {{ $ca.Cert | b64enc }}
  tls.crt: {{ $cert.Cert | b64enc }}
  tls.key: {{ $cert.Key | b64enc }}
