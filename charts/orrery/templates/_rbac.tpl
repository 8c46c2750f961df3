{{/* A role and its binding to a component's account. Each takes a dict of `self`, a (list . "component"), and `rules`. */}}
{{- define "orrery.role" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "orrery.metadata" .self | nindent 2 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "orrery.metadata" .self | nindent 2 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "orrery.name" .self }} }
{{ include "orrery.subjects" .self }}
{{- end -}}

{{- define "orrery.clusterRole" -}}
{{- $name := printf "%s-%s" (include "orrery.clusterName" (first .self)) (last .self) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "orrery.labels" .self | nindent 4 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "orrery.labels" .self | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
{{ include "orrery.subjects" .self }}
{{- end -}}

{{- define "orrery.subjects" -}}
subjects:
  - { kind: ServiceAccount, name: {{ include "orrery.name" . }}, namespace: {{ (first .).Release.Namespace | quote }} }
{{- end -}}
