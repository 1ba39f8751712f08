{{- /*
Deleting or replacing one of Karpenter's CRDs can delete its nodes, and Helm 4 applies a chart's crds/ folder over
what is there. So each is rendered only if the cluster lacks it, and as a hook, which no upgrade or uninstall touches.
Tools that render offline have no `lookup`, but most pass the cluster's API versions.
*/}}
{{- if .Values.installCrds }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $served := printf "%s/%s/%s" $crd.spec.group (first $crd.spec.versions).name $crd.spec.names.kind }}
{{- if not (or ($.Capabilities.APIVersions.Has $served) (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name)) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
