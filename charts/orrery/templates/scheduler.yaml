{{- define "orrery.operatorConfig" -}}
{{- $name := include "orrery.name" (list . "scheduler") -}}
{{- $jobs := .Values.jobs -}}
namespace: {{ quote .Release.Namespace }}
instance: {{ quote .Release.Name }}
frontend: {{ include "orrery.scheme" . }}://{{ include "orrery.name" (list . "frontend") }}.{{ .Release.Namespace }}.svc:{{ .Values.frontend.service.port }}
lease: {{ $name }}
serviceAccount: {{ $name }}
crewRole: {{ include "orrery.clusterName" . }}-crews
namespacePrefix: {{ include "orrery.namespacePrefix" . | quote }}
defaultVc: {{ mergeOverwrite (dict "namespaces" (list .Release.Namespace "default" | uniq)) .Values.defaultVirtualCluster | toJson }}
crews:
  image: {{ include "orrery.image" . | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
  config: {{- include "orrery.metadataConfig" . | nindent 4 }}
  {{- if .Values.tls.enabled }}
  tlsSecret: {{ include "orrery.jobsTlsSecret" . | quote }}
  {{- end }}
  networkPolicy: {{ .Values.networkPolicy.enabled }}
  scrapers: {{- include "orrery.scrapers" . | nindent 4 }}
  {{- omit $jobs "namespacePrefix" | toYaml | nindent 2 }}
{{- end -}}

{{- $config := include "orrery.operatorConfig" . | fromYaml -}}
{{ include "orrery.deployment" (dict "root" . "component" "scheduler" "values" .Values.scheduler "config" $config "callsApi" true) }}
