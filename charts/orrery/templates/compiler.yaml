{{ include "orrery.deployment" (dict "root" . "component" "compiler" "values" .Values.compiler "config" (pick .Values.compiler "cacheBytes")) }}
