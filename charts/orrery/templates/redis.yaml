{{- if not .Values.redis.external.secretName -}}
{{- $self := list . "redis" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  replicas: 1
  # With two at once, metadata replicas would each believe that the others hear what they do.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  template: {{- include "orrery.pod" (dict "root" . "component" "redis" "values" .Values.redis) | nindent 4 }}
      {{- if .Values.tls.enabled }}
      volumes: {{- include "orrery.tlsVolume" . | nindent 8 }}
      {{- end }}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          # Through standard input, as any process on the node can read a command line.
          command:
            - sh
            - -c
            - |
              {{- if .Values.tls.enabled }}
              {{- $reload := `REDISCLI_AUTH=$PASSWORD redis-cli --tls --insecure config set tls-cert-file /etc/orrery/pki/./tls.crt && REDISCLI_AUTH=$PASSWORD redis-cli --tls --insecure config set tls-cert-file /etc/orrery/pki/tls.crt` }}
              {{- /* Redis loads its files again only when a setting changes. */}}
              {{- include "orrery.onRenewal" $reload | nindent 14 }}
              {{- end }}
              exec redis-server - <<END
              {{- if .Values.tls.enabled }}
              port 0
              tls-port 6379
              tls-cert-file /etc/orrery/pki/tls.crt
              tls-key-file /etc/orrery/pki/tls.key
              tls-auth-clients no
              {{- end }}
              requirepass "$PASSWORD"
              save ""
              END
          securityContext: {{- include "orrery.containerSecurity" . | nindent 12 }}
          resources: {{- toYaml .Values.redis.resources | nindent 12 }}
          env:
            - {{ include "orrery.fromRoot" (list . "PASSWORD" "redis-password") }}
          {{- if .Values.tls.enabled }}
          volumeMounts: {{- include "orrery.tlsMount" . | nindent 12 }}
          {{- end }}
          ports: [{ name: client, containerPort: 6379 }]
          {{- /* Redis logs each connection that makes no handshake. */}}
          {{- $probe := ternary "exec: { command: [redis-cli, --tls, --insecure, ping] }" "tcpSocket: { port: client }" .Values.tls.enabled }}
          readinessProbe: { {{ $probe }}, periodSeconds: 2, timeoutSeconds: 5 }
          livenessProbe: { {{ $probe }}, timeoutSeconds: 10, failureThreshold: 6 }
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: client, port: 6379 }]
{{- end }}
