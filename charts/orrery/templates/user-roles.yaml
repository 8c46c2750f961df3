{{- /* Whoever may view or edit a namespace may do the same with its jobs. Each built-in role includes the one below it. */ -}}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "orrery.clusterName" $ }}-{{ $role }}
  labels: {{- include "orrery.labels" (list $ "scheduler") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - { apiGroups: [orrery.dev], resources: [scopejobs, recurringjobs, mirrors], verbs: [{{ $verbs }}] }
{{- end }}
