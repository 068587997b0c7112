# Where you have pushed the image of packaging/Containerfile.
image: wattune

# all, asking (only the pods that set WATTUNE_TUNE=on or a limit) or none (only measure).
tuneJobs: all
maxSlowdown: 5%
# More options of `wattune auto`, such as ["--price", "0.25"].
options: []
port: 9835

# nvidia or amd.
vendor: nvidia
# NVIDIA's runtime brings the driver into the pod. Leave it empty if that is your nodes' default runtime.
runtimeClassName: nvidia

nodeSelector: {}
tolerations:
  - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
  - { key: amd.com/gpu, operator: Exists, effect: NoSchedule }
resources:
  requests: { cpu: 20m, memory: 64Mi }

# A PodMonitor and a PrometheusRule for the Prometheus Operator, and a ConfigMap from which Grafana takes the dashboard.
monitoring:
  enabled: false
  labels: {}
