{{- range list "extent-node" "metadata" "frontend" "scheduler" "compiler" "nats" }}
{{- if not (and (eq . "nats") $.Values.nats.external.secretName) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "orrery.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "orrery.selector" (list $ .) | nindent 6 }}
{{- end }}
{{- end }}
