{{/* Each of these takes a dict of `root`, `component` and its `values`. */}}

{{/* A pod template, up to its containers and volumes. `keepsData` lets it be required to spread. */}}
{{- define "orrery.pod" -}}
{{- $ := .root -}}
{{- $self := list $ .component -}}
{{- $spread := $.Values.spread -}}
{{- $others := dict "matchLabels" (include "orrery.selector" $self | fromYaml) -}}
{{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $others -}}
{{- $antiAffinity := dict "preferredDuringSchedulingIgnoredDuringExecution" (list (dict "weight" 100 "podAffinityTerm" $apart)) -}}
{{- if and .keepsData (eq $spread.nodes "required") -}}
{{- $antiAffinity = dict "requiredDuringSchedulingIgnoredDuringExecution" (list $apart) -}}
{{- end -}}
{{- $unspread := ternary "DoNotSchedule" "ScheduleAnyway" (and (not (empty .keepsData)) (eq $spread.zones "required")) -}}
{{- $spec := dict
  "automountServiceAccountToken" (not (empty .callsApi))
  "enableServiceLinks" false
  "securityContext" (include "orrery.podSecurity" $ | fromYaml)
  "affinity" (dict "podAntiAffinity" $antiAffinity)
  "topologySpreadConstraints" (list (dict "maxSkew" 1 "topologyKey" $spread.zoneLabel "whenUnsatisfiable" $unspread "labelSelector" $others)) -}}
{{- range $.Values.image.pullSecrets -}}
{{- $_ := set $spec "imagePullSecrets" (append ($spec.imagePullSecrets | default list) (dict "name" .)) -}}
{{- end -}}
metadata:
  labels: {{- merge (include "orrery.selector" $self | fromYaml) $.Values.podLabels | toYaml | nindent 4 }}
  {{- /* Naming another Secret restarts the pods, which read it only at their start. */}}
  annotations: {{- merge (dict "orrery.dev/root-secret" (include "orrery.rootSecret" $)) (.annotations | default dict) $.Values.podAnnotations | toYaml | nindent 4 }}
spec: {{- mergeOverwrite $spec (deepCopy $.Values.podSpec) (deepCopy .values.podSpec) | toYaml | nindent 2 }}
{{- end -}}

{{/* A container of Orrery's image that runs `program` with `config`. More variables may follow it. */}}
{{- define "orrery.container" -}}
image: {{ include "orrery.image" .root | quote }}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
command: [node, /opt/orrery/bin/pod.js, {{ .program | default .component | quote }}]
securityContext: {{- include "orrery.containerSecurity" .root | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{- toYaml .values.resources | nindent 2 }}
env:
  - name: ORRERY_CONFIG
    value: {{ toJson .config | quote }}
  - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
  - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
  - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
{{- end -}}

{{/* The container of a service. More variables may follow it. */}}
{{- define "orrery.serviceContainer" -}}
{{- $config := merge (.config | default dict) (include "orrery.metadataConfig" .root | fromYaml) -}}
name: {{ .component }}
ports:
  - { name: http, containerPort: 7070 }
  - { name: metrics, containerPort: 9090 }
  {{- range .ports }}
  - {{ toJson . }}
  {{- end }}
readinessProbe:
  httpGet: { path: /readyz, port: metrics }
  periodSeconds: 2
  timeoutSeconds: 5
livenessProbe:
  httpGet: { path: /healthz, port: metrics }
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
{{- if .behindService }}
{{- /* It serves on until every node has stopped sending it connections. */}}
lifecycle: { preStop: { sleep: { seconds: 5 } } }
{{- end }}
volumeMounts:
  - { name: data, mountPath: /var/lib/orrery }
  {{- include "orrery.tlsMount" .root | nindent 2 }}
  {{- range .mounts }}
  - {{ toJson . }}
  {{- end }}
{{ include "orrery.container" (merge (dict "config" $config) .) }}
  - {{ include "orrery.fromTokens" (list .root "ORRERY_TOKEN" .component) }}
{{- end -}}

{{/* A service without a disk of its own. More variables may follow it, indented by 12. */}}
{{- define "orrery.deployment" -}}
{{- $self := list .root .component -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .values.replicas }}
  minReadySeconds: 3
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  template: {{- include "orrery.pod" . | nindent 4 }}
      {{- if .callsApi }}
      serviceAccountName: {{ include "orrery.name" $self }}
      {{- end }}
      volumes:
        - { name: data, emptyDir: {} }
        {{- include "orrery.tlsVolume" .root | nindent 8 }}
        {{- range .volumes }}
        - {{ toJson . }}
        {{- end }}
      containers:
        - {{ include "orrery.serviceContainer" . | indent 10 | trim }}
{{- end -}}

{{/* A variable from one key of a Secret. These two take (list . "VARIABLE" "key"). */}}
{{- define "orrery.fromRoot" -}}
{ name: {{ index . 1 }}, valueFrom: { secretKeyRef: { name: {{ include "orrery.rootSecret" (first .) | quote }}, key: {{ last . }} } } }
{{- end -}}

{{- define "orrery.fromTokens" -}}
{ name: {{ index . 1 }}, valueFrom: { secretKeyRef: { name: {{ include "orrery.name" (list (first .) "tokens") }}, key: {{ last . }} } } }
{{- end -}}

{{/* Takes (list . "component" VOLUME). A StatefulSet's claims cannot change, so their labels hold no version. */}}
{{- define "orrery.claim" -}}
{{- $volume := last . -}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
    labels: {{- include "orrery.selector" (initial .) | nindent 6 }}
  spec:
    accessModes: [ReadWriteOnce]
    {{- with $volume.storageClass }}
    storageClassName: {{ quote . }}
    {{- end }}
    resources:
      requests: { storage: {{ quote $volume.size }} }
{{- end -}}
