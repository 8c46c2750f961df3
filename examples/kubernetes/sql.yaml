# Makes a table from the sample accounts, with a script from a ConfigMap.
#
#   kubectl apply -f examples/kubernetes/sql.yaml
#   kubectl wait --for=condition=Complete --timeout=5m scopejob/plans
#   orrery sql -c "SELECT * FROM plans ORDER BY plan"
apiVersion: v1
kind: ConfigMap
metadata:
  name: plans
data:
  plans.sql: |
    DROP TABLE IF EXISTS plans;
    CREATE TABLE plans AS
    SELECT plan, count(*) AS accounts FROM '/samples/accounts/*.csv' WHERE since < :before GROUP BY plan;
---
apiVersion: orrery.dev/v1alpha1
kind: ScopeJob
metadata:
  name: plans
spec:
  language: sql
  scriptFrom:
    configMapKeyRef: { name: plans, key: plans.sql }
  parameters:
    before: "2027-01-01"
