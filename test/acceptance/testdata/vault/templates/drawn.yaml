apiVersion: v1
kind: Secret
metadata: {name: drawn}
stringData:
  url: "db://app:{{ randAlphaNum 20 }}@db/app"
data:
  password: {{ randAlphaNum 24 | b64enc }}
  id: {{ uuidv4 | b64enc }}
