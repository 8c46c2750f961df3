# A second tenant with a warm pool, and a job of its own.
#
#   kubectl apply -f examples/kubernetes/team.yaml
#   kubectl wait --for=condition=Complete --timeout=5m -n analytics scopejob/greet
#   orrery fs cat /greeting.csv --vc analytics
apiVersion: v1
kind: Namespace
metadata:
  name: analytics
---
apiVersion: orrery.dev/v1alpha1
kind: VirtualCluster
metadata:
  name: analytics
spec:
  tokens: 2
  maxTokens: 4
  namespaces: [analytics]
  storageQuota: 1Gi
  warmPool: 1
---
apiVersion: orrery.dev/v1alpha1
kind: ScopeJob
metadata:
  name: greet
  namespace: analytics
spec:
  virtualCluster: analytics
  script: |
    @rows = SELECT "Hello, " + name AS greeting FROM (VALUES ("Ada"), ("Alan")) AS people(name);
    OUTPUT @rows TO "/greeting.csv" ORDER BY greeting USING Outputters.Csv();
