{{/* What both containers have: the GPUs, the node's journal, and no more rights than they use. */}}
{{- define "wattune.container" -}}
image: {{ .Values.image | quote }}
env:
  - { name: WATTUNE_DB, value: /var/lib/wattune-auto/results.db }
  {{- if eq .Values.vendor "amd" }}
  - { name: WATTUNE_SYSFS_DIR, value: /host/sys }
  {{- end }}
securityContext:
  runAsUser: 0
  readOnlyRootFilesystem: true
  # The usual profile forbids looking at processes of other containers.
  appArmorProfile: { type: Unconfined }
  capabilities:
    drop: [ALL]
    add: {{ toJson .capabilities }}
volumeMounts:
  - { name: journal, mountPath: /run/wattune }
  {{- if eq .Values.vendor "amd" }}
  - { name: sysfs, mountPath: /host/sys }
  {{- end }}
{{- end }}
