{{- $self := list . "extent-node" -}}
{{- $name := include "orrery.name" $self -}}
{{- $part := dict "root" . "component" "extent-node" "values" .Values.extentNodes "keepsData" true -}}
{{- $siteFile := "/run/orrery/site.json" -}}
{{- $locate := dict "namespace" .Release.Namespace "zoneLabel" .Values.spread.zoneLabel "volume" "data" "siteFile" $siteFile -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.extentNodes.replicas }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  minReadySeconds: 3
  selector:
    matchLabels: {{- include "orrery.selector" $self | nindent 6 }}
  volumeClaimTemplates: {{- include "orrery.claim" (append $self .Values.extentNodes.volume) | nindent 4 }}
  template: {{- include "orrery.pod" $part | nindent 4 }}
      serviceAccountName: {{ $name }}
      volumes:
        - { name: site, emptyDir: { medium: Memory, sizeLimit: 1Mi } }
        {{- include "orrery.tlsVolume" . | nindent 8 }}
        - name: api-access
          projected:
            sources:
              - serviceAccountToken: { path: token, expirationSeconds: 600 }
              - configMap: { name: kube-root-ca.crt, items: [{ key: ca.crt, path: ca.crt }] }
      initContainers:
        # Reads the node's zone and the volume's size. No other container sees the token.
        - name: locate
          volumeMounts:
            - { name: site, mountPath: {{ dir $siteFile }} }
            - { name: api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
          {{- include "orrery.container" (merge (dict "program" "task:locate" "config" $locate) $part) | nindent 10 }}
      containers:
        {{- $mount := dict "name" "site" "mountPath" (dir $siteFile) "readOnly" true }}
        - {{ include "orrery.serviceContainer" (merge (dict "config" (dict "siteFile" $siteFile) "mounts" (list $mount)) $part) | indent 10 | trim }}
            - {{ include "orrery.fromRoot" (list . "ORRERY_STORE" "store") }}
            - {{ include "orrery.fromTokens" (list . "ORRERY_STORAGE_KEY" "storage-key") }}
---
apiVersion: v1
kind: Service
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
spec:
  clusterIP: None
  # A node is ready only once the metadata service has heard it, and that service first waits for the nodes.
  publishNotReadyAddresses: true
  selector: {{- include "orrery.selector" $self | nindent 4 }}
  ports: [{ name: http, port: 7070 }]
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "orrery.metadata" $self | nindent 2 }}
automountServiceAccountToken: false
---
{{ include "orrery.role" (dict "self" $self "rules" (list (dict "apiGroups" (list "") "resources" (list "persistentvolumeclaims") "verbs" (list "get")))) }}
---
{{ include "orrery.clusterRole" (dict "self" $self "rules" (list (dict "apiGroups" (list "") "resources" (list "nodes") "verbs" (list "get")))) }}
