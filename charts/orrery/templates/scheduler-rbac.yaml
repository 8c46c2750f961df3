{{- define "orrery.operatorRules" -}}
cluster:
  - apiGroups: [orrery.dev]
    resources: [virtualclusters, scopejobs, recurringjobs]
    verbs: [get, list, watch, create, patch, delete]
  - { apiGroups: [orrery.dev], resources: [mirrors], verbs: [list, watch] }
  - apiGroups: [orrery.dev]
    resources: [virtualclusters/status, scopejobs/status, recurringjobs/status, mirrors/status]
    verbs: [update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [virtualclusters.orrery.dev, scopejobs.orrery.dev, recurringjobs.orrery.dev, mirrors.orrery.dev]
    verbs: [get]
  # A job's script may be in a ConfigMap beside it.
  - { apiGroups: [""], resources: [configmaps], verbs: [get] }
  - { apiGroups: [""], resources: [events], verbs: [create, patch] }
  - { apiGroups: [""], resources: [pods], verbs: [list, watch] }
  # RBAC knows no prefixes, so the admission policy confines these two.
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, patch] }
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ include "orrery.clusterName" . }}-crews]
    verbs: [get, bind]
release:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "orrery.name" (list . "scheduler") }}]
    verbs: [get, patch]
  {{- if .Values.tls.enabled }}
  - { apiGroups: [""], resources: [secrets], resourceNames: [{{ include "orrery.jobsTlsSecret" . | quote }}], verbs: [get] }
  {{- end }}
  {{- with .Values.image.pullSecrets }}
  - { apiGroups: [""], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [get] }
  {{- end }}
{{- end -}}

{{- $self := list . "scheduler" -}}
{{- $rules := include "orrery.operatorRules" . | fromYaml -}}
{{- $crewRole := printf "%s-crews" (include "orrery.clusterName" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
---
{{ include "orrery.role" (dict "self" $self "rules" $rules.release) }}
---
{{ include "orrery.clusterRole" (dict "self" $self "rules" $rules.cluster) }}
---
# The operator binds this to itself in each virtual cluster's namespace. It owns those, so they go when it does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $crewRole }}
  labels: {{- include "orrery.labels" $self | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [pods], verbs: [create, delete] }
  - { apiGroups: [""], resources: [secrets], verbs: [get, create, patch, delete, list] }
  - { apiGroups: [""], resources: [resourcequotas], verbs: [create, patch] }
  - { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, patch] }
{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s-scheduler" (include "orrery.clusterName" .) }}
{{- $account := include "orrery.name" $self }}
{{- $prefix := include "orrery.namespacePrefix" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "orrery.labels" $self | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: ["*"], resources: [namespaces], operations: [CREATE, UPDATE, DELETE] }
      - { apiGroups: [rbac.authorization.k8s.io], apiVersions: ["*"], resources: [rolebindings], operations: [CREATE, UPDATE] }
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}'
  variables:
    - name: isBinding
      expression: request.resource.resource == 'rolebindings'
    - name: target
      expression: "variables.isBinding ? request.namespace : (object != null ? object : oldObject).metadata.name"
  validations:
    - expression: variables.target.startsWith('{{ $prefix }}')
      message: Orrery's operator may change only namespaces that begin with {{ $prefix }}
      reason: Forbidden
    # Or it could run a privileged pod there.
    - expression: >-
        variables.isBinding || object == null ||
        object.metadata.?labels['pod-security.kubernetes.io/enforce'].orValue('') == 'restricted'
      message: The namespaces of Orrery's operator must enforce the restricted Pod Security Standard
      reason: Forbidden
    - expression: >-
        !variables.isBinding || object.roleRef.kind == 'ClusterRole' && object.roleRef.name == '{{ $crewRole }}' &&
        object.subjects.all(each, each.kind == 'ServiceAccount' && each.name == '{{ $account }}' &&
        each['namespace'] == '{{ .Release.Namespace }}')
      message: Orrery's operator may bind only {{ $crewRole }}, and only to itself
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "orrery.labels" $self | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
