{{- /* Who may reach each port. "crews" are the pods of jobs, and "mirrors" those of Mirrors, in the namespaces of virtual clusters. */ -}}
{{- define "orrery.callers" -}}
metadata: { http: [metadata, extent-node, frontend, scheduler, compiler, crews], metrics: [scrapers] }
extent-node: { http: [metadata, extent-node, frontend, scheduler, compiler, crews], metrics: [scrapers] }
compiler: { http: [frontend, crews], metrics: [scrapers] }
scheduler: { http: [frontend, compiler, crews], metrics: [scrapers] }
frontend: { http: [{{ if .Values.networkPolicy.frontendFrom }}setup, mirrors, users{{ end }}], postgres: [{{ if .Values.networkPolicy.frontendFrom }}users{{ end }}], metrics: [scrapers] }
setup: {}
{{- if not .Values.nats.external.secretName }}
nats: { client: [metadata], cluster: [nats] }
{{- end }}
{{- if not .Values.redis.external.secretName }}
redis: { client: [metadata] }
{{- end }}
{{- end -}}

{{- if .Values.networkPolicy.enabled }}
{{- range $component, $ports := include "orrery.callers" . | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "orrery.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "orrery.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  {{- with $ports }}
  ingress:
    {{- range $port, $callers := . }}
    - ports: [{ port: {{ $port }}, protocol: TCP }]
      {{- with $callers }}
      from:
        {{- range . }}
        {{- if eq . "scrapers" }}
        {{- include "orrery.scrapers" $ | nindent 8 }}
        {{- else if eq . "users" }}
        {{- toYaml $.Values.networkPolicy.frontendFrom | nindent 8 }}
        {{- else if has . (list "crews" "mirrors") }}
        - namespaceSelector:
            matchLabels: { app.kubernetes.io/instance: {{ quote $.Release.Name }} }
            matchExpressions: [{ key: orrery.dev/virtual-cluster, operator: Exists }]
          {{- if eq . "mirrors" }}
          podSelector: { matchLabels: { app.kubernetes.io/component: mirror } }
          {{- end }}
        {{- else }}
        - podSelector:
            matchLabels: {{- include "orrery.selector" (list $ .) | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
