{{/* All of these take the root. */}}
{{- define "orrery.scheme" -}}
{{ ternary "https" "http" .Values.tls.enabled }}
{{- end -}}

{{- define "orrery.tlsSecret" -}}
{{ .Values.tls.secret | default (include "orrery.name" (list . "services-tls")) }}
{{- end -}}

{{- define "orrery.jobsTlsSecret" -}}
{{ .Values.tls.jobsSecret | default (include "orrery.name" (list . "jobs-tls")) }}
{{- end -}}

{{/* The names that each certificate needs. User code can take the key of the jobs', which so names no Service. */}}
{{- define "orrery.tlsConfig" -}}
{{- if ne (empty .Values.tls.secret) (empty .Values.tls.jobsSecret) -}}
{{- fail "tls.secret and tls.jobsSecret go together" -}}
{{- end -}}
{{- $prefix := include "orrery.fullname" . -}}
{{- $namespace := .Release.Namespace -}}
{{- $names := list "orrery-pod" (printf "%s-frontend" $prefix) (printf "%s-metadata.%s.svc" $prefix $namespace) -}}
{{- $names = concat $names (list (printf "%s-nats" $prefix) (printf "*.%s-nats-peers" $prefix) (printf "%s-redis" $prefix)) -}}
{{- if not .Values.tls.secret -}}
{{- range list "frontend" "postgres" -}}
{{- $names = concat $names (list (printf "%s-%s.%s" $prefix . $namespace) (printf "%s-%s.%s.svc" $prefix . $namespace)) -}}
{{- end -}}
{{- $names = concat $names (list "localhost" "127.0.0.1") .Values.tls.extraNames -}}
{{- end -}}
isGiven: {{ not (empty .Values.tls.secret) }}
secrets:
  - { name: {{ include "orrery.tlsSecret" . | quote }}, names: {{ toJson $names }} }
  - { name: {{ include "orrery.jobsTlsSecret" . | quote }}, names: [orrery-pod] }
{{- end -}}

{{/* These two are items of a list, or nothing. The volume is optional for the Job that makes its Secret. */}}
{{- define "orrery.tlsVolume" -}}
{{- if .Values.tls.enabled -}}
- { name: pki, secret: { secretName: {{ include "orrery.tlsSecret" . | quote }}, optional: true } }
{{- end -}}
{{- end -}}

{{- define "orrery.tlsMount" -}}
{{- if .Values.tls.enabled -}}
- { name: pki, mountPath: /etc/orrery/pki, readOnly: true }
{{- end -}}
{{- end -}}

{{/* Takes a shell command, and runs it in the background whenever the certificate has changed. */}}
{{- define "orrery.onRenewal" -}}
seen=$(cat /etc/orrery/pki/*.crt)
while sleep 2; do
  now=$(cat /etc/orrery/pki/*.crt)
  [ "$now" = "$seen" ] || { {{ . }} && seen=$now; }
done &
{{- end -}}
