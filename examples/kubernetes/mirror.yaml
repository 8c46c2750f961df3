# Keeps a copy of another cluster's database and folder in this one. See docs/mirroring.md.
# It needs a reader's token of that cluster:
#   kubectl -n orrery-vc-standby create secret generic east --from-env-file east.env   # ORRERY_TOKEN=...
apiVersion: orrery.dev/v1alpha1
kind: VirtualCluster
metadata:
  name: standby
spec:
  namespaces: [default]
  mirrorSources:
    - { name: east, url: "https://orrery.east.example", secret: east }
---
apiVersion: orrery.dev/v1alpha1
kind: Mirror
metadata:
  name: shop
  namespace: default
spec:
  virtualCluster: standby
  source: east
  database: shop
  folder: /receipts
  bytesPerSecond: 20Mi
