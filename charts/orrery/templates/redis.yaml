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
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          # Through standard input, as any process on the node can read a command line.
          command:
            - sh
            - -c
            - |
              exec redis-server - <<END
              requirepass "$PASSWORD"
              save ""
              END
          securityContext: {{- include "orrery.containerSecurity" . | nindent 12 }}
          resources: {{- toYaml .Values.redis.resources | nindent 12 }}
          env:
            - {{ include "orrery.fromRoot" (list . "PASSWORD" "redis-password") }}
          ports: [{ name: client, containerPort: 6379 }]
          readinessProbe: { tcpSocket: { port: client }, periodSeconds: 2, timeoutSeconds: 5 }
          livenessProbe: { tcpSocket: { port: client }, timeoutSeconds: 10, failureThreshold: 6 }
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: client, port: 6379 }]
{{- end }}
