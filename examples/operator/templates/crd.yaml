{{- if .Values.crd }}
{{- $crd := .Files.Get "config/crd/ballast.dev_clusters.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
{{- end }}
