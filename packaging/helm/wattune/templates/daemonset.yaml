apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: wattune, app.kubernetes.io/instance: {{ .Release.Name | quote }} }
  template:
    metadata:
      labels: { app.kubernetes.io/name: wattune, app.kubernetes.io/instance: {{ .Release.Name | quote }} }
    spec:
      # The driver names a GPU's processes by their numbers on the node.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- if and (eq .Values.vendor "nvidia") .Values.runtimeClassName }}
      runtimeClassName: {{ .Values.runtimeClassName | quote }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      initContainers:
        # The guardian dies with its container. This one starts before that, ends after it, and puts back what it left.
        - name: restore
          restartPolicy: Always
          args: [restore, --watch]
          resources: { requests: { cpu: 1m, memory: 16Mi } }
          {{- include "wattune.container" (dict "Values" .Values "capabilities" (list "SYS_ADMIN")) | nindent 10 }}
      containers:
        - name: wattune
          args:
            - auto
            - --quiet
            - --gpu=all
            - --tune-jobs={{ .Values.tuneJobs }}
            - --max-slowdown={{ .Values.maxSlowdown }}
            - --listen=0.0.0.0:{{ .Values.port }}
            {{- range .Values.options }}
            - {{ quote . }}
            {{- end }}
          ports:
            - { name: metrics, containerPort: {{ .Values.port }} }
          readinessProbe:
            httpGet: { path: /metrics, port: metrics }
          resources: {{ toJson .Values.resources }}
          # SYS_ADMIN sets clocks and enters a server's network. The other two read a job's variables and its log.
          {{- include "wattune.container" (dict "Values" .Values "capabilities" (list "SYS_ADMIN" "SYS_PTRACE" "DAC_READ_SEARCH")) | nindent 10 }}
            - { name: store, mountPath: /var/lib/wattune-auto }
            # Only the folders' names are read, which tell each pod's name and namespace.
            - { name: pods, mountPath: /var/log/pods, readOnly: true }
      volumes:
        - { name: journal, hostPath: { path: /run/wattune, type: DirectoryOrCreate } }
        - { name: store, hostPath: { path: /var/lib/wattune-auto, type: DirectoryOrCreate } }
        - { name: pods, hostPath: { path: /var/log/pods, type: Directory } }
        {{- if eq .Values.vendor "amd" }}
        - { name: sysfs, hostPath: { path: /sys, type: Directory } }
        {{- end }}
