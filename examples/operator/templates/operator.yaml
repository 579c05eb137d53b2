{{- range include "objects" (dict "top" $ "file" "base/deployment.yaml") | fromJsonArray }}
{{- if eq .kind "Service" }}
  {{- $_ := set .spec "selector" .metadata.labels }}
{{- else if eq .kind "Deployment" }}
  {{- $pod := .spec.template.spec }}
  {{- $container := first $pod.containers }}
  {{- $args := $container.args }}
  {{- $_ := set .spec "replicas" $.Values.replicas }}
  {{- $_ := set .spec "selector" (dict "matchLabels" .metadata.labels) }}
  {{- $_ := set .spec.template "metadata" (dict "labels" .metadata.labels) }}
  {{- $_ := set $container "image" (required "image: name the image that you have built from the Dockerfile" $.Values.image) }}
  {{- with $.Values.resources }}{{ $_ := set $container "resources" . }}{{ end }}
  {{- range $key, $value := pick $.Values "imagePullSecrets" "nodeSelector" "tolerations" }}
    {{- if $value }}{{ $_ := set $pod $key $value }}{{ end }}
  {{- end }}
  {{- if $.Values.namespaced }}{{ $args = append $args (print "--namespace=" $.Release.Namespace) }}{{ end }}
  {{- with $.Values.selector }}{{ $args = append $args (print "--selector=" .) }}{{ end }}
  {{- if $.Values.webhook.enabled }}
    {{- $args = append $args "--webhook-cert-dir=/webhook" }}
    {{- $_ := set $container "volumeMounts" (list (dict "name" "webhook" "mountPath" "/webhook" "readOnly" true)) }}
    {{- $_ := set $pod "volumes" (list (dict "name" "webhook" "secret" (dict "secretName" (print .metadata.name "-webhook")))) }}
  {{- end }}
  {{- $_ := set $container "args" $args }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
