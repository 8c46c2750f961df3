apiVersion: v2
name: orrery
description: Replicated storage, SCOPE/U-SQL and SQL jobs, and virtual clusters with quotas
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
annotations:
  licenses: Apache-2.0
