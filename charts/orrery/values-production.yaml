# Survives the loss of any one node or zone. It needs nodes in three zones, and a StorageClass of real disks
# (never NFS) that binds at WaitForFirstConsumer. Set image.repository and image.tag too.

samples: false

tls:
  enabled: true

spread:
  nodes: required
  zones: required

defaultVirtualCluster:
  tokens: 16
  maxTokens: 64
  warmPool: 2

jobs:
  tokenSize: { cpu: 2, memory: 6Gi, disk: 50Gi }
  resources:
    job-manager:
      requests: { cpu: 250m, memory: 256Mi }
      limits: { memory: 2Gi }
    compiler:
      requests: { cpu: 250m, memory: 512Mi }

extentNodes:
  replicas: 3
  volume: { size: 500Gi }
  resources:
    requests: { cpu: 1, memory: 2Gi }
    limits: { memory: 2Gi }

metadata:
  replicas: 3
  resources:
    requests: { cpu: 1, memory: 4Gi }
    limits: { memory: 4Gi }

frontend:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 1Gi }

scheduler:
  replicas: 2
  resources:
    requests: { cpu: 250m, memory: 512Mi }

compiler:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 1Gi }

nats:
  replicas: 3
  volume: { size: 10Gi }
  resources:
    requests: { cpu: 500m, memory: 1Gi }

# One is enough: while it is away, heartbeats go to every metadata replica.
redis:
  resources:
    requests: { cpu: 100m, memory: 256Mi }
