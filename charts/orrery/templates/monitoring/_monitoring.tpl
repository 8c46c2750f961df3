{{/* The `job` label of the release's metrics. All of these take the root. */}}
{{- define "orrery.installation" -}}
{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end -}}

{{- define "orrery.alertGroups" -}}
{{- $disabled := .Values.monitoring.disabledAlerts -}}
{{- $rules := list -}}
{{- range .Files.Get "monitoring/alerts.yaml" | replace "$installation" (include "orrery.installation" .) | fromYamlArray -}}
{{- if has .alert $disabled -}}
{{- $disabled = without $disabled .alert -}}
{{- else -}}
{{- $rules = append $rules . -}}
{{- end -}}
{{- end -}}
{{- with $disabled -}}
{{- fail (printf "monitoring.disabledAlerts names %s, and there is no such alert" (first .)) -}}
{{- end -}}
groups:
  - name: orrery
    rules: {{- toYaml $rules | nindent 6 }}
{{- end -}}

{{/* The labels that the dashboards and alerts expect of a pod. This takes the value of `job`. */}}
{{- define "orrery.relabelings" -}}
- { action: replace, targetLabel: job, replacement: {{ quote . }} }
- { action: replace, targetLabel: role, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component] }
- { action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name] }
- { action: drop, regex: Failed|Succeeded, sourceLabels: [__meta_kubernetes_pod_phase] }
{{- end -}}

{{/* Metadata with a user's labels. This takes (list . "component" LABELS). */}}
{{- define "orrery.labelledMetadata" -}}
{{- $metadata := include "orrery.metadata" (initial .) | fromYaml -}}
{{- $_ := mergeOverwrite $metadata.labels (last .) -}}
{{- toYaml $metadata -}}
{{- end -}}

{{- define "orrery.monitoringNotes" -}}
{{- $stack := .Values.monitoring.stack -}}
{{- if and $stack.enabled $stack.grafana.enabled -}}
{{- $name := include "orrery.name" (list . "grafana") }}

The dashboards are at http://127.0.0.1:3000, for the user admin, after:
  kubectl -n {{ .Release.Namespace }} port-forward service/{{ $name }} 3000:http &
  kubectl -n {{ .Release.Namespace }} exec deploy/{{ $name }} -c grafana -- cat /etc/admin/password
{{- end -}}
{{- end -}}
