{{- define "orrery.setupConfig" -}}
namespace: {{ quote .Release.Namespace }}
{{- /* Without the instance label, which would make Argo CD prune the Secrets. */}}
labels: { app.kubernetes.io/name: orrery, orrery.dev/release: {{ quote .Release.Name }} }
frontend: {{ include "orrery.scheme" . }}://{{ include "orrery.name" (list . "frontend") }}:{{ .Values.frontend.service.port }}
extentNodes: {{- include "orrery.extentNodeSet" . | nindent 2 }}
root:
  name: {{ include "orrery.rootSecret" . | quote }}
  isGiven: {{ not (empty .Values.secrets.existingSecret) }}
  keys:
    - store
    - secret
    {{- range list "nats" "redis" }}
    {{- if not (get $.Values .).external.secretName }}
    - {{ . }}-password
    {{- end }}
    {{- end }}
tokens: {{ include "orrery.name" (list . "tokens") }}
{{- if .Values.tls.enabled }}
tls: {{- include "orrery.tlsConfig" . | nindent 2 }}
{{- end }}
{{- if .Values.samples }}
samples: /opt/orrery/examples/log-cooking
{{- end }}
{{- end -}}

{{- define "orrery.setupRules" -}}
rules:
  - { apiGroups: [""], resources: [secrets], resourceNames: [{{ quote .root.name }}], verbs: [get] }
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .tokens }}{{ if not .root.isGiven }}, {{ .root.name }}{{ end }}]
    verbs: [get, create, patch]
  {{- with .tls }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ range .secrets }}{{ quote .name }}, {{ end }}]
    verbs: [get{{ if not .isGiven }}, create, patch{{ end }}]
  {{- end }}
  - { apiGroups: [apps], resources: [statefulsets], resourceNames: [{{ .extentNodes.name }}], verbs: [get] }
{{- end -}}

{{- $self := list . "setup" -}}
{{- $config := include "orrery.setupConfig" . | fromYaml -}}
{{- $cleanUp := dict "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{- $before := merge (dict "helm.sh/hook" "pre-install,pre-upgrade,pre-rollback") $cleanUp -}}
{{- $after := merge (dict "helm.sh/hook" "post-install,post-upgrade,post-rollback") $cleanUp -}}
{{- $first := merge (dict "helm.sh/hook-weight" "-1") $before -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
  annotations: {{- toYaml $first | nindent 4 }}
---
{{ include "orrery.role" (dict "self" $self "annotations" $first "rules" (include "orrery.setupRules" $config | fromYaml).rules) }}
{{- range $task, $annotations := dict "prepare" $before "settle" $after }}
{{- $part := dict "root" $ "component" "setup" "values" $.Values.setup "program" (print "task:" $task) "config" $config "callsApi" (eq $task "prepare") }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so `kubectl apply` needs a new name for new values. */}}
  name: {{ include "orrery.name" (list $ $task) }}-{{ list $.Values $.Chart.Version $.Chart.AppVersion | toJson | sha256sum | trunc 6 }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "orrery.labels" $self | nindent 4 }}
  annotations: {{- toYaml $annotations | nindent 4 }}
spec:
  backoffLimit: 2
  podFailurePolicy:
    rules:
      # A drain that was overruled must not begin again.
      - { action: FailJob, onExitCodes: { operator: In, values: [3] } }
  ttlSecondsAfterFinished: 3600
  template: {{- include "orrery.pod" $part | nindent 4 }}
      restartPolicy: Never
      {{- if $part.callsApi }}
      serviceAccountName: {{ include "orrery.name" $self }}
      {{- end }}
      {{- if $.Values.tls.enabled }}
      volumes: {{- include "orrery.tlsVolume" $ | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $task }}
          {{- if $.Values.tls.enabled }}
          volumeMounts: {{- include "orrery.tlsMount" $ | nindent 12 }}
          {{- end }}
          {{- include "orrery.container" $part | nindent 10 }}
            {{- if not $part.callsApi }}
            - {{ include "orrery.fromTokens" (list $ "ORRERY_TOKEN" "operator") }}
            {{- end }}
{{- end }}
