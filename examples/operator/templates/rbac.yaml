{{- range $file := compact (list "base/role.yaml" "base/election.yaml" (ternary "nodes/role.yaml" "" .Values.readNodes)) }}
{{- range include "objects" (dict "top" $ "file" $file) | fromJsonArray }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
