{{- $values := .Values.monitoring -}}
{{- if or $values.dashboards.enabled (and $values.stack.enabled $values.stack.grafana.enabled) -}}
{{- $labels := ternary $values.dashboards.labels dict $values.dashboards.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "orrery.labelledMetadata" (list . "dashboards" $labels) | nindent 2 }}
  {{- with $values.dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- range $path, $_ := .Files.Glob "monitoring/dashboards/*.json" }}
  orrery-{{ base $path }}: {{ $.Files.Get $path | fromJson | toRawJson | quote }}
  {{- end }}
{{- end }}
