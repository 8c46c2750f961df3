{{- $self := list . "metadata" -}}
{{- $config := dict "extentNodes" (include "orrery.extentNodeSet" . | fromYaml) "repairAfterMs" (mul 1000 .Values.metadata.repairAfterSeconds) -}}
{{- with .Values.oidc -}}
{{- if .issuer -}}
{{- $url := .publicUrl | default (and $.Values.ingress.enabled $.Values.ingress.tlsSecret (printf "https://%s" $.Values.ingress.host)) | default "" -}}
{{- $provider := dict "clientId" (required "oidc.issuer needs oidc.clientId" .clientId) "publicUrl" (required "oidc.issuer needs oidc.publicUrl, or an Ingress with TLS" $url) -}}
{{- $_ := set $config "provider" (merge $provider (pick . "issuer" "scopes" "groupsClaim" "sessionHours")) -}}
{{- end -}}
{{- end -}}
{{ include "orrery.deployment" (dict "root" . "component" "metadata" "values" .Values.metadata "config" $config "behindService" true) }}
            - {{ include "orrery.fromRoot" (list . "ORRERY_STORE" "store") }}
            - {{ include "orrery.fromRoot" (list . "ORRERY_SECRET" "secret") }}
            {{- with .Values.oidc.clientSecret }}
            {{- if .secretName }}
            - name: ORRERY_OIDC_SECRET
              valueFrom:
                secretKeyRef: { name: {{ quote .secretName }}, key: {{ quote .key }} }
            {{- end }}
            {{- end }}
            {{- range $server, $login := dict "nats" "orrery" "redis" "default" }}
            {{- $external := (get $.Values $server).external }}
            {{- if $external.secretName }}
            - name: ORRERY_{{ upper $server }}
              valueFrom:
                secretKeyRef: { name: {{ quote $external.secretName }}, key: {{ quote $external.key }} }
            {{- else }}
            - {{ include "orrery.fromRoot" (list $ (printf "%s_PASSWORD" (upper $server)) (printf "%s-password" $server)) }}
            - name: ORRERY_{{ upper $server }}
              value: {{ ternary (get (dict "nats" "tls" "redis" "rediss") $server) $server $.Values.tls.enabled }}://{{ $login }}:$({{ upper $server }}_PASSWORD)@{{ include "orrery.name" (list $ $server) }}
            {{- end }}
            {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: http, port: 7070 }]
---
# While Redis is away, heartbeats go to every address of this one.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "orrery.name" $self }}-replicas
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "orrery.labels" $self | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: http, port: 7070 }]
