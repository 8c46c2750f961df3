{{- define "orrery.grafanaFiles" -}}
grafana.ini: |
  [security]
  admin_password = $__file{/etc/admin/password}
  disable_gravatar = true
  [auth.anonymous]
  enabled = false
  [dashboards]
  default_home_dashboard_path = /etc/dashboards/orrery-overview.json
  [analytics]
  reporting_enabled = false
  check_for_updates = false
  check_for_plugin_updates = false
  [plugins]
  preinstall_disabled = true
datasources.yaml: |
  apiVersion: 1
  datasources:
    - name: Prometheus
      uid: prometheus
      type: prometheus
      access: proxy
      url: http://{{ include "orrery.name" (list . "prometheus") }}:9090
      isDefault: true
      jsonData: { timeInterval: {{ .Values.monitoring.scrapeInterval }} }
dashboards.yaml: |
  apiVersion: 1
  providers:
    - { name: orrery, type: file, folder: Orrery, options: { path: /etc/dashboards } }
{{- end -}}

{{- $values := .Values.monitoring.stack.grafana -}}
{{- if and .Values.monitoring.stack.enabled $values.enabled -}}
{{- $self := list . "grafana" -}}
{{- $annotations := dict "orrery.dev/config" (include "orrery.grafanaFiles" . | sha256sum) -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
data: {{- include "orrery.grafanaFiles" . | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  replicas: 1
  # Two at once would have two passwords.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  template: {{- include "orrery.pod" (dict "root" . "component" "grafana" "values" $values "annotations" $annotations) | nindent 4 }}
      volumes:
        - { name: config, configMap: { name: {{ include "orrery.name" $self }} } }
        - { name: dashboards, configMap: { name: {{ include "orrery.name" (list . "dashboards") }} } }
        - { name: data, emptyDir: {} }
        - { name: temporary, emptyDir: {} }
      {{- if $values.adminSecret }}
        - { name: admin, secret: { secretName: {{ quote $values.adminSecret }}, items: [{ key: password, path: password }] } }
      {{- else }}
        - { name: admin, emptyDir: { medium: Memory } }
      # The password lives as long as Grafana's database does, and the chart renders the same each time.
      initContainers:
        - name: password
          image: {{ quote $values.image }}
          command: [sh, -ec, "[ -s /etc/admin/password ] || head -c 18 /dev/urandom | base64 > /etc/admin/password"]
          securityContext: {{- include "orrery.containerSecurity" . | nindent 12 }}
          resources: {{- toYaml $values.resources | nindent 12 }}
          volumeMounts: [{ name: admin, mountPath: /etc/admin }]
      {{- end }}
      containers:
        - name: grafana
          image: {{ quote $values.image }}
          securityContext: {{- include "orrery.containerSecurity" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml $values.resources | nindent 12 }}
          ports: [{ name: http, containerPort: 3000 }]
          startupProbe: { httpGet: { path: /api/health, port: http }, periodSeconds: 2, failureThreshold: 150 }
          readinessProbe: { httpGet: { path: /api/health, port: http }, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /api/health, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          volumeMounts:
            - { name: config, subPath: grafana.ini, mountPath: /etc/grafana/grafana.ini }
            - { name: config, subPath: datasources.yaml, mountPath: /etc/grafana/provisioning/datasources/orrery.yaml }
            - { name: config, subPath: dashboards.yaml, mountPath: /etc/grafana/provisioning/dashboards/orrery.yaml }
            - { name: dashboards, mountPath: /etc/dashboards }
            - { name: admin, mountPath: /etc/admin, readOnly: true }
            - { name: data, mountPath: /var/lib/grafana }
            - { name: temporary, mountPath: /tmp }
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: http, port: 3000, targetPort: http }]
{{- if .Values.networkPolicy.enabled }}
---
# No pod may reach it. `kubectl port-forward` does not pass through the network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  policyTypes: [Ingress]
{{- end }}
{{- end }}
