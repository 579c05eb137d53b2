{{- if .Values.webhook.enabled }}
{{- $name := print (include "name" .) "-webhook" }}
{{- $tls := dict }}
{{- if not .Values.webhook.certManager }}
{{- $tls = (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $tls }}
  {{- $made := genSelfSignedCert (include "name" .) nil (list (printf "%s.%s.svc" $name .Release.Namespace)) 3650 }}
  {{- $tls = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: {{ quote $name }}, namespace: {{ quote .Release.Namespace }}}
type: kubernetes.io/tls
data: {{ toJson $tls }}
{{- end }}
{{- range include "objects" (dict "top" $ "file" "webhook/webhook.yaml") | fromJsonArray }}
{{- if and .webhooks $tls }}
  {{- $_ := unset .metadata "annotations" }}
  {{- $_ := set (first .webhooks).clientConfig "caBundle" (get $tls "tls.crt") }}
{{- end }}
{{- if and .webhooks $.Values.namespaced }}
  {{- $_ := set (first .webhooks) "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" $.Release.Namespace)) }}
{{- end }}
{{- if or $.Values.webhook.certManager (ne .apiVersion "cert-manager.io/v1") }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
