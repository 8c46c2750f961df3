{{- /* For a Prometheus Operator that the cluster already has. */ -}}
{{- $values := .Values.monitoring -}}
{{- $installation := include "orrery.installation" . -}}
{{- $release := omit (include "orrery.selector" (list . "any") | fromYaml) "app.kubernetes.io/component" -}}
{{- if $values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # A metadata replica that cannot open its log says so in its metrics.
  publishNotReadyAddresses: true
  selector: {{- toYaml $release | nindent 4 }}
  ports: [{ name: metrics, port: 9090, targetPort: metrics }]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "orrery.labelledMetadata" (list . "metrics" $values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "orrery.selector" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $values.scrapeInterval }}
      relabelings: {{- include "orrery.relabelings" $installation | nindent 8 }}
{{- end }}
{{- if $values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "orrery.labelledMetadata" (list . "crews" $values.podMonitor.labels) | nindent 2 }}
spec:
  namespaceSelector: { any: true }
  selector:
    matchLabels: {{- toYaml $release | nindent 6 }}
    matchExpressions: [{ key: orrery.dev/virtual-cluster, operator: Exists }]
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $values.scrapeInterval }}
      relabelings:
        - { action: keep, regex: {{ printf "%s.+" (include "orrery.namespacePrefix" .) | quote }}, sourceLabels: [__meta_kubernetes_namespace] }
        - { action: replace, targetLabel: vc, sourceLabels: [__meta_kubernetes_pod_label_orrery_dev_virtual_cluster] }
        {{- /* Apart from the rest, so that no alert takes a pod that has ended for one that is down. */}}
        {{- include "orrery.relabelings" (printf "%s/crews" $installation) | nindent 8 }}
{{- end }}
{{- if $values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "orrery.labelledMetadata" (list . "alerts" $values.prometheusRule.labels) | nindent 2 }}
spec: {{- include "orrery.alertGroups" . | nindent 2 }}
{{- end }}
