# These defaults fit a laptop. values-production.yaml survives the loss of a node or a zone.

image:
  repository: orrery
  # Empty, it is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace. The operator copies them to where jobs run.
  pullSecrets: []

crds:
  # They are upgraded with the chart, and stay when it is uninstalled.
  install: true

secrets:
  # A Secret of yours with the keys store, secret, nats-password and redis-password. Empty, one is made in the cluster.
  existingSecret: ""

# For REST, PostgreSQL's protocol, the services among themselves, NATS and Redis. See docs/tls.md.
tls:
  enabled: false
  # Secrets with tls.crt, tls.key and ca.crt, for the services and for the pods of jobs. Empty, both are made in the cluster.
  secret: ""
  jobsSecret: ""
  # Further names or addresses for a certificate that is made in the cluster.
  extraNames: []

# Single sign-on. See docs/sign-in.md.
oidc:
  issuer: ""
  clientId: ""
  # Without a secretName, the client is a public one.
  clientSecret: { secretName: "", key: client-secret }
  # The frontend, as browsers reach it. Empty, it is the Ingress.
  publicUrl: ""
  scopes: openid profile email
  groupsClaim: groups
  sessionHours: 12

# Puts sample data in /samples of the virtual cluster "default", while that holds nothing else.
samples: true

# The spec of the VirtualCluster "default" when it is first made. Afterwards, edit that resource.
# Unless `namespaces` is given, it accepts jobs from the release's namespace and from "default".
defaultVirtualCluster:
  tokens: 4
  maxTokens: 8

# The pods that the operator makes for jobs and warm pools.
jobs:
  # Followed by a virtual cluster's name, this is the namespace of its pods. Empty, it is the release's name and "-vc-".
  namespacePrefix: ""
  # What a vertex pod gets, unless its virtual cluster says otherwise.
  tokenSize: { cpu: 250m, memory: 1Gi, disk: 10Gi }
  resources:
    job-manager:
      requests: { cpu: 25m, memory: 96Mi }
      limits: { memory: 1Gi }
    compiler:
      requests: { cpu: 25m, memory: 128Mi }
      limits: { memory: 2Gi }
  # Fields of a pod's spec, such as nodeSelector, tolerations, runtimeClassName and priorityClassName.
  podSpec: {}
  # How long a pod that has lost its token goes on serving its shuffle files.
  shuffleGraceSeconds: 120
  # How long a pool keeps idle pods beyond its warmPool.
  idleSeconds: 600

# For all the chart's own pods. Each component's `podSpec` is merged over this one.
podSpec: {}
podAnnotations: {}
podLabels: {}

# Whether extent nodes, and NATS servers, are "preferred" or "required" to be apart. Other pods always prefer it.
spread:
  nodes: preferred
  zones: preferred
  zoneLabel: topology.kubernetes.io/zone

extentNodes:
  # Lowering this drains the nodes that leave.
  replicas: 3
  # Fixed at the install. To grow a volume, edit its claim.
  volume: { size: 10Gi, storageClass: "" }
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 1Gi }
  podSpec: {}

metadata:
  replicas: 1
  # How long an extent node may be silent before its replicas are made again elsewhere.
  repairAfterSeconds: 300
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { memory: 2Gi }
  podSpec: {}

frontend:
  replicas: 1
  service: { type: ClusterIP, port: 7070, annotations: {} }
  # For psql, JDBC and other clients of PostgreSQL.
  postgres:
    service: { type: ClusterIP, port: 5432, annotations: {} }
    # A Secret with tls.crt and tls.key. With it, clients must use TLS.
    tlsSecret: ""
  resources:
    requests: { cpu: 25m, memory: 128Mi }
    limits: { memory: 1Gi }
  podSpec: {}

# The operator. One replica leads, and the others stand by.
scheduler:
  replicas: 1
  resources:
    requests: { cpu: 25m, memory: 128Mi }
    limits: { memory: 1Gi }
  podSpec: {}

# The standing compiler, for `explain`, `check` and warm pools.
compiler:
  replicas: 1
  cacheBytes: 1073741824
  resources:
    requests: { cpu: 25m, memory: 128Mi }
    limits: { memory: 2Gi }
  podSpec: {}

# Holds the metadata's log.
nats:
  # To use your own, name the Secret and the key that hold its URL. None is then installed.
  external: { secretName: "", key: url }
  image: nats:2.14-alpine
  # 1 or 3, fixed at the install.
  replicas: 1
  volume: { size: 2Gi, storageClass: "" }
  resources:
    requests: { cpu: 50m, memory: 64Mi }
    limits: { memory: 1Gi }
  podSpec: {}

# Holds heartbeats and progress. Losing it loses nothing.
redis:
  external: { secretName: "", key: url }
  image: redis:7.2-alpine
  resources:
    requests: { cpu: 10m, memory: 32Mi }
    limits: { memory: 256Mi }
  podSpec: {}

# The Jobs that run before and after an install, an upgrade or a rollback.
setup:
  resources:
    requests: { cpu: 25m, memory: 128Mi }
    limits: { memory: 512Mi }
  podSpec: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the host's certificate. Without TLS, tokens cross the network in the clear.
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the frontend. Empty, all may.
  frontendFrom: []

admissionPolicy:
  # Confines the operator to the namespaces that begin with jobs.namespacePrefix.
  enabled: true

# See docs/monitoring.md.
monitoring:
  scrapeInterval: 15s
  # A Prometheus and a Grafana of the release's own, with the alerts and the dashboards.
  stack:
    enabled: false
    prometheus:
      image: prom/prometheus:v2.53.3
      retention: 15d
      # Old samples are dropped before they fill this.
      volumeGiB: 4
      storageClass: ""
      # Where alerts are sent, each as HOST:PORT.
      alertmanagers: []
      resources:
        requests: { cpu: 20m, memory: 128Mi }
        limits: { memory: 1Gi }
      podSpec: {}
    grafana:
      enabled: true
      image: grafana/grafana:12.1.1
      # A Secret whose key `password` is that of the user admin. Without one, each pod makes its own.
      adminSecret: ""
      resources:
        requests: { cpu: 20m, memory: 128Mi }
        limits: { memory: 512Mi }
      podSpec: {}
  # For a Prometheus Operator that you already have. `labels` are those that it selects by.
  serviceMonitor:
    enabled: false
    labels: {}
  # The pods of jobs and of warm pools, which no dashboard or alert needs.
  podMonitor:
    enabled: false
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # NetworkPolicy peers that may read metrics. If there are none, a monitor opens the metrics port to every pod.
  scrapers: []
  # The names of alerts to leave out.
  disabledAlerts: []
  # ConfigMaps for the sidecar of a Grafana that you already have.
  dashboards:
    enabled: false
    labels: { grafana_dashboard: "1" }
    annotations: {}
