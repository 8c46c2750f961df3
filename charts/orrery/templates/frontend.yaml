{{- $self := list . "frontend" -}}
{{- $service := .Values.frontend.service -}}
{{ include "orrery.deployment" (dict "root" . "component" "frontend" "values" .Values.frontend "behindService" true) }}
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
  {{- with $service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: http, port: {{ $service.port }}, targetPort: http }]
{{- if .Values.ingress.enabled }}
{{- with .Values.ingress }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{ hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }]
  {{- end }}
  rules:
    - host: {{ required "ingress.enabled needs ingress.host" .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "orrery.name" $self }}, port: { name: http } }
{{- end }}
{{- end }}
