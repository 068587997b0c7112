rule_files: [../../packaging/helm/wattune/files/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="wattune", instance="a"}', values: 1x40 }
      - { series: 'up{job="wattune", instance="b"}', values: 1x9 0x30 }
      - { series: 'wattune_job_slowdown_ratio{instance="a", gpus="0"}', values: 0.06x5 0.049x35 }
      - { series: 'wattune_job_slowdown_ratio{instance="a", gpus="1"}', values: 0.02x40 }
      - { series: 'wattune_job_slowdown_ratio{instance="a", gpus="2"}', values: 0.3x40 }
      - { series: 'wattune_job_slowdown_limit_ratio{instance="a", gpus="0"}', values: 0.05x40 }
      - { series: 'wattune_job_slowdown_limit_ratio{instance="a", gpus="1"}', values: 0.01x40 }
      - { series: 'wattune_job_target_met{instance="a", gpus="2", target="token:p90=50ms"}', values: 0x40 }
      - { series: 'wattune_job_target_met{instance="a", gpus="2", target="request:mean=2s"}', values: 1x40 }
      - { series: 'wattune_job_untuned{instance="a", gpus="3", reason="no_permission"}', values: 1x40 }
      - { series: 'wattune_job_untuned{instance="a", gpus="4", reason="opted_out"}', values: 1x40 }
      - { series: 'wattune_job_untuned{instance="a", gpus="5", reason="bad_setting"}', values: 1x40 }
      - { series: 'wattune_job_slowdown_ratio{instance="a", gpus="6"}', values: 0.2x40 }
      - { series: 'wattune_job_slowdown_limit_ratio{instance="a", gpus="6"}', values: 0.05x40 }
      - { series: 'wattune_job_budget_slowdown_ratio{instance="a", gpus="6"}', values: 0.2x40 }
      - { series: 'wattune_power_budget_kept{instance="a"}', values: 1x20 0x20 }
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count by (alertname, instance, gpus) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="WattuneDown", instance="b"}', value: 1 }
          - { labels: '{alertname="WattuneJobOverItsLimit", instance="a", gpus="1"}', value: 1 }
          - { labels: '{alertname="WattuneLatencyTargetMissed", instance="a", gpus="2"}', value: 1 }
          - { labels: '{alertname="WattuneCannotTune", instance="a", gpus="3"}', value: 1 }
          - { labels: '{alertname="WattuneJobHasBadSetting", instance="a", gpus="5"}', value: 1 }
          - { labels: '{alertname="WattunePowerBudgetNotKept", instance="a"}', value: 1 }
