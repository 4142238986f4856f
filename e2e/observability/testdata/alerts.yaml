# Each case names every alert that fires, so it also shows that the others do not.
rule_files: [../../../charts/pennant-monitoring/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy fleet, a rolling upgrade, and another program's troubles
    interval: 1m
    input_series:
      - {series: 'pennant_build_info{job="j", instance="old", service="s"}', values: 1x10 stale}
      - {series: 'pennant_build_info{job="j", instance="new", service="s"}', values: _x9 1x30}
      - {series: 'pennant_shard_active{job="j", instance="new"}', values: _x9 0 1x30}
      - {series: 'pennant_addons{addon="a", status="True"}', values: 9x40}
      - {series: 'pennant_addons{addon="a", status="False"}', values: 0x25 1x5 0x10}
      - {series: 'pennant_clusters{available="True"}', values: 9x40}
      - {series: 'pennant_reconciles_total{job="j", controller="c", result="success"}', values: 0+10x40}
      - {series: 'pennant_reconciles_total{job="j", controller="c", result="stale"}', values: 0+10x40}
      - {series: 'pennant_reconciles_total{job="j", controller="c", result="error"}', values: 0+1x40}
      - {series: 'pennant_yielded_writes_total{job="j", controller="c"}', values: 0x11 1x30}
      - {series: 'rest_client_requests_total{job="other", instance="i", code="500"}', values: 0+9x40}
      - {series: 'workqueue_queue_duration_seconds_bucket{job="other", instance="i", le="30"}', values: 0x40}
      - {series: 'workqueue_queue_duration_seconds_bucket{job="other", instance="i", le="+Inf"}', values: 0+9x40}
    promql_expr_test:
      - {expr: 'count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))', eval_time: 38m, exp_samples: []}

  - name: add-ons fail, counted by two replicas
    interval: 1m
    input_series:
      - {series: 'pennant_addons{instance="1", addon="a", status="False"}', values: 2x30}
      - {series: 'pennant_addons{instance="2", addon="a", status="False"}', values: 2x30}
      - {series: 'pennant_addons{instance="2", addon="a", status="True"}', values: 3x30}
      - {series: 'pennant_addons{instance="1", addon="small", status="False"}', values: 1x30}
      - {series: 'pennant_clusters{available="Unknown"}', values: 1x30}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PennantAddonUnavailable"}', value: 2}
          - {labels: '{alertname="PennantAddonMostlyUnavailable"}', value: 1}
          - {labels: '{alertname="PennantClustersUnavailable"}', value: 1}
    alert_rule_test:
      - alertname: PennantClustersUnavailable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 1 clusters are not available.
              description: The health of their add-ons is not known. "kubectl pennant status" names them.

  - name: agents in trouble, and one ClusterSet that is well
    interval: 1m
    input_series:
      - {series: 'pennant_work_records_without_work{namespace="a"}', values: 2x70}
      - {series: 'pennant_work_records_without_work{namespace="b"}', values: 0x70}
      - {series: 'pennant_polled_resources{job="j", resource="secrets", reason="forbidden"}', values: 1x70}
      - {series: 'pennant_clusterset_ready{clusterset="a"}', values: 0x70}
      - {series: 'pennant_clusterset_ready{clusterset="b"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="PennantWorksMissingFromHub"}', value: 1}
          - {labels: '{alertname="PennantResourcePolled"}', value: 1}
          - {labels: '{alertname="PennantClusterSetNotReady"}', value: 1}

  - name: one service has lost its Lease, one is gone, and one has a spare replica
    interval: 1m
    input_series:
      - {series: 'pennant_build_info{job="a", instance="1", service="cut-off"}', values: 1x30}
      - {series: 'pennant_shard_active{job="a", instance="1"}', values: 0x30}
      - {series: 'pennant_build_info{job="b", instance="1", service="gone"}', values: 1x5 stale}
      - {series: 'pennant_build_info{job="c", instance="1", service="spare"}', values: 1x30}
      - {series: 'pennant_build_info{job="c", instance="2", service="spare"}', values: 1x30}
      - {series: 'pennant_shard_active{job="c", instance="1"}', values: 0x30}
      - {series: 'pennant_shard_active{job="c", instance="2"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, service) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PennantServiceNotWorking", service="cut-off"}', value: 1}
          - {labels: '{alertname="PennantServiceNotWorking", service="gone"}', value: 1}

  - name: a controller in every kind of trouble
    interval: 1m
    input_series:
      - {series: 'pennant_build_info{job="j", instance="i", service="s"}', values: 1x30}
      - {series: 'pennant_reconciles_total{job="j", controller="c", result="success"}', values: 0+1x30}
      - {series: 'pennant_reconciles_total{job="j", controller="c", result="error"}', values: 0+1x30}
      - {series: 'pennant_reconciles_total{job="j", controller="c", result="panic"}', values: 0x25 1x5}
      - {series: 'pennant_yielded_writes_total{job="j", controller="c"}', values: 0+1x30}
      - {series: 'rest_client_requests_total{job="j", instance="i", host="h", code="200"}', values: 0+4x30}
      - {series: 'rest_client_requests_total{job="j", instance="i", host="h", code="401"}', values: 0+1x30}
      - {series: 'workqueue_queue_duration_seconds_bucket{job="j", instance="i", name="c", le="10"}', values: 0x30}
      - {series: 'workqueue_queue_duration_seconds_bucket{job="j", instance="i", name="c", le="30"}', values: 0+9x30}
      - {series: 'workqueue_queue_duration_seconds_bucket{job="j", instance="i", name="c", le="+Inf"}', values: 0+9x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PennantReconcilesFailing"}', value: 1}
          - {labels: '{alertname="PennantReconcilePanicked"}', value: 1}
          - {labels: '{alertname="PennantQueueSlow"}', value: 1}
          - {labels: '{alertname="PennantAPIRequestsFailing"}', value: 1}
          - {labels: '{alertname="PennantWritesContested"}', value: 1}

  - name: a renewal is late, and then a second holder is seen
    interval: 1m
    input_series:
      - {series: pennant_credential_renewal_due_timestamp_seconds, values: 300x30}
      - {series: pennant_cluster_second_holders, values: 0x20 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="PennantRenewalOverdue"}', value: 1}]}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PennantRenewalOverdue"}', value: 1}
          - {labels: '{alertname="PennantSecondHolder"}', value: 1}

  - name: a credential enters its last two weeks
    interval: 1m
    input_series:
      - {series: 'pennant_credential_expiry_timestamp_seconds{server="hub"}', values: 1210200x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="PennantCredentialExpiring"}', value: 1}]}
