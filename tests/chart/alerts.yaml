rule_files: [../../charts/pawl/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy cluster, a failover, a cluster that only a CronJob uses and a mistyped tag raise nothing
    interval: 1m
    input_series:
      - {series: 'pawl_operator_leading{pod="a"}', values: 1x30}
      - {series: 'pawl_operator_leading{pod="b"}', values: 0x30}
      - {series: 'pawl_operator_condition{sequence_cluster="shop/ids",condition="StoreLost"}', values: 0x30}
      - {series: 'pawl_operator_condition{sequence_cluster="shop/ids",condition="Degraded"}', values: 0 1 1 0x27}
      - {series: 'pawl_operator_idle{sequence_cluster="shop/ids"}', values: 0x30}
      - {series: 'pawl_operator_unserved_sections{sequence_cluster="shop/ids",set="0"}', values: 0 1365 0x28}
      - {series: 'pawl_operator_missing_replicas{sequence_cluster="shop/ids",set="0"}', values: 0 1 1 0x27}
      - {series: 'pawl_operator_idle{sequence_cluster="shop/cron"}', values: 0 1x29}
      - {series: 'pawl_operator_unserved_sections{sequence_cluster="shop/cron",set="0"}', values: 0 4096x29}
      - {series: 'pawl_errors_total{namespace="shop",cause="owner_silent"}', values: 0 4x29}
      - {series: 'pawl_errors_total{namespace="shop",cause="undeclared"}', values: 0+9x30}
      - {series: 'pawl_store_seconds_bucket{namespace="shop",le="0.0128"}', values: 0+180x30}
      - {series: 'pawl_store_seconds_bucket{namespace="shop",le="+Inf"}', values: 0+180x30}
      - {series: 'pawl_operator_clock_skew_seconds{sequence_cluster="shop/ids"}', values: 1x30}
      - {series: 'pawl_operator_max_clock_skew_seconds{sequence_cluster="shop/ids"}', values: 5x30}
      - {series: 'pawl_operator_room{sequence_cluster="shop/ids",kind="sequence"}', values: 500x30}
      - {series: 'pawl_operator_max_value{sequence_cluster="shop/ids",kind="sequence"}', values: 1000x30}
      - {series: 'pawl_operator_layout_end_seconds{sequence_cluster="shop/ids",layout="default"}', values: 3487858230x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: each lasting fault raises one alert, however many operators report it
    interval: 1m
    input_series:
      - {series: 'pawl_operator_leading{pod="a"}', values: 0x30}
      - {series: 'pawl_operator_condition{pod="a",sequence_cluster="shop/ids",condition="StoreLost"}', values: 1x30}
      - {series: 'pawl_operator_condition{pod="b",sequence_cluster="shop/ids",condition="StoreLost"}', values: 1x30}
      - {series: 'pawl_operator_condition{sequence_cluster="shop/ids",condition="Degraded"}', values: 1x30}
      - {series: 'pawl_operator_idle{sequence_cluster="shop/ids"}', values: 0x30}
      - {series: 'pawl_operator_unserved_sections{sequence_cluster="shop/ids",set="0"}', values: 0 4096x29}
      - {series: 'pawl_operator_missing_replicas{sequence_cluster="shop/ids",set="0"}', values: 1x30}
      - {series: 'pawl_errors_total{namespace="shop",cause="no_lease"}', values: 0+9x30}
      - {series: 'pawl_store_seconds_bucket{namespace="shop",le="0.4096"}', values: 0+90x30}
      - {series: 'pawl_store_seconds_bucket{namespace="shop",le="+Inf"}', values: 0+180x30}
      - {series: 'pawl_operator_clock_skew_seconds{sequence_cluster="shop/ids"}', values: 10x30}
      - {series: 'pawl_operator_max_clock_skew_seconds{sequence_cluster="shop/ids"}', values: 5x30}
      - {series: 'pawl_operator_room{sequence_cluster="shop/ids",kind="segment",tag="order"}', values: 99x30}
      - {series: 'pawl_operator_max_value{sequence_cluster="shop/ids",kind="segment",tag="order"}', values: 1000x30}
      - {series: 'pawl_operator_layout_end_seconds{sequence_cluster="shop/ids",layout="short"}', values: 86400x30}
    promql_expr_test:
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PawlStoreLost"}', value: 1}
          - {labels: '{alertname="PawlNotServing"}', value: 1}
          - {labels: '{alertname="PawlCallsFailing"}', value: 1}
          - {labels: '{alertname="PawlNoOperatorLeads"}', value: 1}
          - {labels: '{alertname="PawlDegraded"}', value: 1}
          - {labels: '{alertname="PawlReplicaMissing"}', value: 1}
          - {labels: '{alertname="PawlStoreSlow"}', value: 1}
          - {labels: '{alertname="PawlClockSkew"}', value: 1}
          - {labels: '{alertname="PawlNearMaxValue"}', value: 1}
          - {labels: '{alertname="PawlLayoutEnding"}', value: 1}
    alert_rule_test:
      - alertname: PawlNearMaxValue
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, sequence_cluster: shop/ids, kind: segment, tag: order}
            exp_annotations:
              summary: In shop/ids, order has less than a tenth of its values left. Widen its columns, and only then raise maxValue.

  - name: a range that lasts two months raises the forecast, and one that lasts a year does not
    interval: 5m
    input_series:
      - {series: 'pawl_operator_room{sequence_cluster="shop/ids",kind="segment",tag="fast"}', values: 17280-1x330}
      - {series: 'pawl_operator_room{sequence_cluster="shop/ids",kind="segment",tag="slow"}', values: 105120-1x330}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="PawlRunningOut"}', eval_time: 23h, exp_samples: []}
      - expr: 'count by (tag) (ALERTS{alertname="PawlRunningOut",alertstate="firing"})'
        eval_time: 26h
        exp_samples: [{labels: '{tag="fast"}', value: 1}]
