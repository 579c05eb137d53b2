{{- define "name" -}}
{{ .Release.Name | trunc 46 | trimSuffix "-" }}-operator
{{- end }}

{{- /* Returns the objects of a file of config/ as a JSON array, with the release's name and namespace in place of kustomize's. */ -}}
{{- define "objects" -}}
{{- $top := .top }}
{{- $name := include "name" $top }}
{{- $all := list }}
{{- range $top.Files.Get (print "config/" .file) | splitList "\n---\n" }}
  {{- $text := fromYaml . | toJson | replace "ballast-system" "@namespace@" | replace "ballast-operator" $name }}
  {{- $object := replace "@namespace@" $top.Release.Namespace $text | fromJson }}
  {{- if and $top.Values.namespaced (eq $.file "base/role.yaml") }}
    {{- $_ := set $object "kind" (trimPrefix "Cluster" $object.kind) }}
    {{- with $object.roleRef }}{{ $_ := set . "kind" "Role" }}{{ end }}
  {{- end }}
  {{- if not (regexMatch "^(Cluster|Validating)" $object.kind) }}
    {{- $_ := set $object.metadata "namespace" $top.Release.Namespace }}
  {{- end }}
  {{- range $object.subjects }}{{ $_ := set . "namespace" $top.Release.Namespace }}{{ end }}
  {{- $_ := set $object.metadata "labels" (dict "app.kubernetes.io/name" $name) }}
  {{- $all = append $all $object }}
{{- end }}
{{- toJson $all }}
{{- end }}
