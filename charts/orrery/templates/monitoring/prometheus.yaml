{{- define "orrery.prometheusConfig" -}}
{{- $values := .Values.monitoring -}}
global:
  scrape_interval: {{ $values.scrapeInterval }}
  evaluation_interval: {{ $values.scrapeInterval }}
rule_files: [alerts.yaml]
{{- with $values.stack.prometheus.alertmanagers }}
alerting:
  alertmanagers: [{ static_configs: [{ targets: {{ toJson . }} }] }]
{{- end }}
scrape_configs:
  - job_name: orrery
    kubernetes_sd_configs:
      - role: pod
        namespaces: { names: [{{ quote .Release.Namespace }}] }
        selectors: [{ role: pod, label: "app.kubernetes.io/name=orrery,app.kubernetes.io/instance={{ .Release.Name }}" }]
    relabel_configs:
      - { action: keep, regex: metrics, source_labels: [__meta_kubernetes_pod_container_port_name] }
      {{- include "orrery.relabelings" (include "orrery.installation" .) | replace "targetLabel:" "target_label:" | replace "sourceLabels:" "source_labels:" | nindent 6 }}
{{- end -}}

{{- if .Values.monitoring.stack.enabled -}}
{{- $values := .Values.monitoring.stack.prometheus -}}
{{- $self := list . "prometheus" -}}
{{- $name := include "orrery.name" $self -}}
{{- $files := dict "prometheus.yaml" (include "orrery.prometheusConfig" .) "alerts.yaml" (include "orrery.alertGroups" .) -}}
{{- $annotations := dict "orrery.dev/config" (toJson $files | sha256sum) -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
data: {{- toYaml $files | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [pods], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects: [{ kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $values.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ int $values.volumeGiB }}Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  template: {{- include "orrery.pod" (dict "root" . "component" "prometheus" "values" $values "callsApi" true "annotations" $annotations) | nindent 4 }}
      serviceAccountName: {{ $name }}
      volumes:
        - { name: config, configMap: { name: {{ $name }} } }
        - { name: data, persistentVolumeClaim: { claimName: {{ $name }} } }
      containers:
        - name: prometheus
          image: {{ quote $values.image }}
          args:
            - --config.file=/etc/prometheus/prometheus.yaml
            - --storage.tsdb.path=/prometheus
            - --storage.tsdb.retention.time={{ $values.retention }}
            {{- /* A compaction needs room beside the blocks that it replaces. */}}
            - --storage.tsdb.retention.size={{ mul $values.volumeGiB 750 }}MB
          securityContext: {{- include "orrery.containerSecurity" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml $values.resources | nindent 12 }}
          ports: [{ name: http, containerPort: 9090 }]
          readinessProbe: { httpGet: { path: /-/ready, port: http }, periodSeconds: 2, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /-/healthy, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          volumeMounts:
            - { name: config, mountPath: /etc/prometheus, readOnly: true }
            - { name: data, mountPath: /prometheus }
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: http, port: 9090, targetPort: http }]
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http, protocol: TCP }]
      from:
        - podSelector:
            matchLabels: {{- include "orrery.selector" (list . "grafana") | nindent 14 }}
        {{- with .Values.monitoring.scrapers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
