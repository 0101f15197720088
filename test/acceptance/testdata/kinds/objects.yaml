# Sound objects with many fields. A test breaks each field in turn.
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  restartPolicy: Never
  dnsPolicy: ClusterFirst
  preemptionPolicy: PreemptLowerPriority
  os: {name: linux}
  hostAliases: [{ip: 10.0.0.1, hostnames: [a]}]
  imagePullSecrets: [{name: a}]
  readinessGates: [{conditionType: a}]
  dnsConfig: {options: [{name: ndots, value: "2"}]}
  securityContext: {fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: net.core.somaxconn, value: "1"}]}
  tolerations: [{key: a, operator: Exists, effect: NoSchedule}]
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}]
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, podAffinityTerm: {topologyKey: a, labelSelector: {matchExpressions: [{key: a, operator: Exists}]}}}
  initContainers: [{name: b, image: b, restartPolicy: Always}]
  containers:
    - name: a
      image: a
      imagePullPolicy: Always
      terminationMessagePolicy: File
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      securityContext: {appArmorProfile: {type: RuntimeDefault}, procMount: Default}
      ports: [{containerPort: 80, protocol: TCP}]
      env:
        - {name: A, value: a}
        - {name: B, valueFrom: {secretKeyRef: {name: a, key: a}}}
        - {name: C, valueFrom: {configMapKeyRef: {name: a, key: a}}}
        - {name: D, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: E, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      envFrom: [{secretRef: {name: a}}, {configMapRef: {name: a}}]
      volumeMounts: [{name: a, mountPath: /a, mountPropagation: None}]
      livenessProbe: {httpGet: {port: 80, scheme: HTTP, httpHeaders: [{name: A, value: a}]}}
      readinessProbe: {tcpSocket: {port: 80}}
      startupProbe: {grpc: {port: 80}}
      lifecycle: {preStop: {exec: {command: [a]}}}
  volumes:
    - {name: a, persistentVolumeClaim: {claimName: a}}
    - {name: b, configMap: {name: a, items: [{key: a, path: a}]}}
    - {name: c, secret: {secretName: a}}
    - {name: d, hostPath: {path: /a, type: Directory}}
    - {name: e, nfs: {server: a, path: /a}}
    - {name: f, csi: {driver: a}}
    - {name: g, projected: {sources: [{serviceAccountToken: {path: a}}]}}
    - {name: h, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Always, containers: [{name: a, image: a}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  serviceName: a
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
  volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a}
spec:
  completionMode: NonIndexed
  podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  schedule: "@daily"
  concurrencyPolicy: Forbid
  jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: a, image: a}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec:
  type: NodePort
  sessionAffinity: None
  externalTrafficPolicy: Local
  internalTrafficPolicy: Local
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  ports: [{port: 80, protocol: TCP}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: a}
spec: {accessModes: [ReadWriteOnce], volumeMode: Filesystem, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: never-made}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Retain, csi: {driver: a, volumeHandle: a}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: never-made}
provisioner: a
reclaimPolicy: Retain
volumeBindingMode: Immediate
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec:
  rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: never-made}
spec: {controller: example.com/a}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: a}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{port: 80, protocol: TCP}]}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
  behavior: {scaleDown: {selectPolicy: Max, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: a}
spec: {minAvailable: 1, selector: {matchLabels: {app: a}}, unhealthyPodEvictionPolicy: AlwaysAllow}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: a}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}
subjects: [{kind: ServiceAccount, name: a}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: never-made}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: never-made}
webhooks:
  - name: a.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    matchPolicy: Exact
    clientConfig: {service: {namespace: a, name: a}}
    rules: [{operations: [CREATE], apiGroups: [a], apiVersions: [v1], resources: [a], scope: Cluster}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: never-made}
webhooks:
  - {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, reinvocationPolicy: Never, clientConfig: {url: "https://a.example.com"}}
---
apiVersion: offline.example.com/v1
kind: Gadget
metadata: {name: a}
spec:
  size: 3
  colour: red
  mode: fast
  port: http
  since: "2030-01-31T12:00:00Z"
  odd: anything
  owner: team-a
  note: text
  labels: {a: b}
  free: {anything: [1]}
  parts: [{name: a, weight: 0.5}]
  object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}
status: {ready: true}
