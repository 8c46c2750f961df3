{{/* Short enough for a component's name, and for what Kubernetes adds to that. */}}
{{- define "orrery.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-orrery" .Release.Name) (contains "orrery" .Release.Name) -}}
{{- if gt (len $name) 36 -}}
{{- $name = printf "%s-%s" (trunc 29 $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name | replace "." "-" -}}
{{- end -}}

{{/* For objects outside any namespace. */}}
{{- define "orrery.clusterName" -}}
{{- $name := include "orrery.fullname" . -}}
{{- ternary $name (printf "%s.%s" $name .Release.Namespace) (eq $name .Release.Namespace) -}}
{{- end -}}

{{/* This and all that follow take (list . "component"), unless they say otherwise. */}}
{{- define "orrery.name" -}}
{{ include "orrery.fullname" (first .) }}-{{ last . }}
{{- end -}}

{{- define "orrery.selector" -}}
app.kubernetes.io/name: orrery
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "orrery.labels" -}}
{{- $ := first . -}}
{{ include "orrery.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{- define "orrery.metadata" -}}
name: {{ include "orrery.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "orrery.labels" . | nindent 2 }}
{{- end -}}

{{/* These take the root. The two security contexts meet the "restricted" standard. */}}
{{- define "orrery.podSecurity" -}}
runAsNonRoot: true
runAsUser: 10001
runAsGroup: 10001
fsGroup: 10001
fsGroupChangePolicy: OnRootMismatch
seccompProfile: { type: RuntimeDefault }
{{- end -}}

{{- define "orrery.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
{{- end -}}

{{- define "orrery.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{- define "orrery.rootSecret" -}}
{{ .Values.secrets.existingSecret | default (include "orrery.name" (list . "root")) }}
{{- end -}}

{{- define "orrery.namespacePrefix" -}}
{{- $prefix := .Values.jobs.namespacePrefix | default (include "orrery.name" (list . "vc-")) -}}
{{- range list .Release.Namespace "kube-system" "kube-public" "kube-node-lease" "default" -}}
{{- if hasPrefix $prefix . -}}
{{- fail (printf "jobs.namespacePrefix is %q, which would give the operator the namespace %s" $prefix .) -}}
{{- end -}}
{{- end -}}
{{- $prefix -}}
{{- end -}}

{{/* Where the metadata service is, from any namespace. */}}
{{- define "orrery.metadataConfig" -}}
{{- $name := include "orrery.name" (list . "metadata") -}}
metadata: ["{{ include "orrery.scheme" . }}://{{ $name }}.{{ .Release.Namespace }}.svc:7070"]
metadataReplicas: {{ include "orrery.scheme" . }}://{{ $name }}-replicas.{{ .Release.Namespace }}.svc:7070
{{- if .Values.tls.enabled }}
tls: /etc/orrery/pki
{{- end }}
{{- end -}}

{{- define "orrery.extentNodeSet" -}}
name: {{ include "orrery.name" (list . "extent-node") }}
replicas: {{ .Values.extentNodes.replicas }}
{{- end -}}

{{/* The NetworkPolicy peers that may reach the metrics port, from any namespace. */}}
{{- define "orrery.scrapers" -}}
- namespaceSelector:
    matchLabels: { kubernetes.io/metadata.name: {{ .Release.Namespace | quote }} }
  podSelector:
    matchLabels: {{- include "orrery.selector" (list . "prometheus") | nindent 6 }}
{{- with .Values.monitoring }}
{{- if .scrapers }}
{{ toYaml .scrapers }}
{{- else if or .serviceMonitor.enabled .podMonitor.enabled }}
- namespaceSelector: {}
{{- end }}
{{- end }}
{{- end -}}
