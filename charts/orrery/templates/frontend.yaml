{{- $self := list . "frontend" -}}
{{- $service := .Values.frontend.service -}}
{{- $postgres := .Values.frontend.postgres -}}
{{- $deployment := dict "root" . "component" "frontend" "values" .Values.frontend "behindService" true -}}
{{- $_ := set $deployment "ports" (list (dict "name" "postgres" "containerPort" 5432)) -}}
{{- $_ := set $deployment "config" (dict "hasSignIn" (not (empty .Values.oidc.issuer))) -}}
{{- with $postgres.tlsSecret -}}
{{- $_ := set $deployment.config "postgresTls" (dict "cert" "/etc/orrery/tls/tls.crt" "key" "/etc/orrery/tls/tls.key") -}}
{{- $_ := set $deployment "volumes" (list (dict "name" "tls" "secret" (dict "secretName" .))) -}}
{{- $_ := set $deployment "mounts" (list (dict "name" "tls" "mountPath" "/etc/orrery/tls" "readOnly" true)) -}}
{{- end -}}
{{- if and (ne $postgres.service.type "ClusterIP") (not $postgres.tlsSecret) (not .Values.tls.enabled) -}}
{{- fail "frontend.postgres.service.type needs frontend.postgres.tlsSecret or tls.enabled, since clients send their token as a password" -}}
{{- end -}}
{{ include "orrery.deployment" $deployment }}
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
  ports: [{ name: http, port: {{ $service.port }}, targetPort: http, appProtocol: {{ include "orrery.scheme" . }} }]
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" (list . "postgres") | nindent 2 }}
  {{- with $postgres.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $postgres.service.type }}
  {{- /* A request to cancel is a new connection, which must reach the same pod. */}}
  sessionAffinity: ClientIP
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: postgres, port: {{ $postgres.service.port }}, targetPort: postgres }]
{{- if .Values.ingress.enabled }}
{{- with .Values.ingress }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
  {{- with merge (deepCopy .annotations) (ternary (dict "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS") dict $.Values.tls.enabled) }}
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
