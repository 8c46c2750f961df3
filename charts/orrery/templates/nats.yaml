{{- define "orrery.natsConfig" -}}
server_name: $POD_NAME
port: 4222
http_port: 8222
authorization { user: orrery, password: $QUOTED_PASSWORD }
# By default a write is acknowledged up to two minutes before it is synced.
jetstream { store_dir: /data, sync_interval: always, max_memory_store: 0 }
{{- $tls := `tls { cert_file: "/etc/orrery/pki/tls.crt", key_file: "/etc/orrery/pki/tls.key", ca_file: "/etc/orrery/pki/ca.crt" }` }}
{{- if .Values.tls.enabled }}
{{ $tls }}
{{- end }}
{{- if gt (int .Values.nats.replicas) 1 }}
cluster {
  name: orrery
  port: 6222
  authorization { user: orrery, password: $QUOTED_PASSWORD }
  routes: $ROUTES
  # Clients come back through the Service, since a pod's address does not last.
  no_advertise: true
  {{- if .Values.tls.enabled }}
  {{ $tls }}
  {{- end }}
}
{{- end }}
{{- end -}}

{{- if not .Values.nats.external.secretName -}}
{{- $self := list . "nats" -}}
{{- $name := include "orrery.name" $self -}}
{{- $config := include "orrery.natsConfig" . -}}
{{- $annotations := dict "orrery.dev/config-checksum" (sha256sum $config) -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
data:
  nats.conf: | {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.nats.replicas }}
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  volumeClaimTemplates: {{- include "orrery.claim" (append $self .Values.nats.volume) | nindent 4 }}
  template: {{- include "orrery.pod" (dict "root" . "component" "nats" "values" .Values.nats "keepsData" true "annotations" $annotations) | nindent 4 }}
      volumes:
        - { name: config, configMap: { name: {{ $name }} } }
        {{- include "orrery.tlsVolume" . | nindent 8 }}
      containers:
        - name: nats
          image: {{ quote .Values.nats.image }}
          {{- if .Values.tls.enabled }}
          command:
            - sh
            - -c
            - |
              {{- include "orrery.onRenewal" "kill -HUP 1" | nindent 14 }}
              exec nats-server --config /etc/orrery/config/nats.conf
          {{- else }}
          args: [--config, /etc/orrery/config/nats.conf]
          {{- end }}
          securityContext: {{- include "orrery.containerSecurity" . | nindent 12 }}
          resources: {{- toYaml .Values.nats.resources | nindent 12 }}
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - {{ include "orrery.fromRoot" (list . "PASSWORD" "nats-password") }}
            # NATS parses a variable's value, and would take one that begins with a digit for a number.
            - { name: QUOTED_PASSWORD, value: '"$(PASSWORD)"' }
            {{- $routes := list }}
            {{- range until (int .Values.nats.replicas) }}
            {{- $routes = append $routes (printf "nats://orrery:$(PASSWORD)@%s-%d.%s-peers:6222" $name . $name) }}
            {{- end }}
            - { name: ROUTES, value: {{ toJson $routes | quote }} }
          ports:
            - { name: client, containerPort: 4222 }
            - { name: cluster, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          # Passes once its streams have caught up, so that a rolling update keeps the majority.
          startupProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: "/healthz?js-server-only=true", port: monitor }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: "/healthz?js-enabled-only=true", port: monitor }
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/orrery/config, readOnly: true }
            {{- include "orrery.tlsMount" . | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: client, port: 4222 }]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-peers
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "orrery.labels" $self | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: cluster, port: 6222 }]
{{- end }}
