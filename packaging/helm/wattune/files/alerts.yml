groups:
  - name: wattune
    rules:
      - alert: WattuneDown
        expr: up{job="wattune"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Wattune on {{ $labels.instance }} does not answer."
      - alert: WattuneJobOverItsLimit
        # A power budget comes before the limit.
        expr: wattune_job_slowdown_ratio > wattune_job_slowdown_limit_ratio unless wattune_job_budget_slowdown_ratio > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The job on GPU {{ $labels.gpus }} of {{ $labels.instance }} has been slowed by more than its limit."
      - alert: WattuneLatencyTargetMissed
        expr: wattune_job_target_met == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The server on GPU {{ $labels.gpus }} of {{ $labels.instance }} misses {{ $labels.target }}."
      - alert: WattuneCannotTune
        expr: wattune_job_untuned{reason=~"no_permission|no_control|failure"} == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "GPU {{ $labels.gpus }} of {{ $labels.instance }} is not tuned: {{ $labels.reason }}."
      - alert: WattuneJobHasBadSetting
        expr: wattune_job_untuned{reason="bad_setting"} == 1
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "A variable of the job on GPU {{ $labels.gpus }} of {{ $labels.instance }} cannot be read."
      - alert: WattunePowerBudgetNotKept
        expr: wattune_power_budget_kept == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The GPUs of {{ $labels.instance }} are not within their power budget."
