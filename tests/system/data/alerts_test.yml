# For `promtool test rules`. Each case compares all the alerts that fire with those that should.
rule_files: [../../../packaging/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a busy group with a short election, a restart and a burst of refusals
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 1x30}
      - {series: 'up{job="holdfast",instance="b"}', values: 1x20 0 1x8}
      - {series: 'holdfast_primary{group="g",member="a"}', values: 1x20 0x9}
      - {series: 'holdfast_primary{group="g",member="b"}', values: 0x21 1x8}
      - {series: 'holdfast_ready{group="g",member="a"}', values: 1x20 0 1x8}
      - {series: 'holdfast_elections_total{group="g",member="a"}', values: 0x20 1x9}
      - {series: 'holdfast_peer_up{group="g",member="a",peer="c"}', values: 1x20 0 1x8}
      - {series: 'holdfast_voters{group="g",member="a"}', values: 3x30}
      - {series: 'holdfast_spare_members{group="g",member="a"}', values: 1x20 0 0 1x7}
      - {series: 'holdfast_peer_lag_seconds{group="g",member="a",peer="c"}', values: 0x20 9 0x8}
      - {series: 'holdfast_timed_out_requests_total{group="g",member="a"}', values: 0x20 50x9}
      - {series: 'holdfast_shed_requests_total{group="g",member="a"}', values: 0x20 900x9}
      - {series: 'holdfast_evicted_sessions_total{group="g",member="a"}', values: 0x20 9x9}
      - {series: 'holdfast_loop_silence_seconds{group="g",member="a"}', values: 0.1x30}
      - {series: 'holdfast_data_bytes{group="g",member="a"}', values: 5000x30}
      - {series: 'holdfast_max_data_bytes{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_clients{group="g",member="a"}', values: 80x30}
      - {series: 'holdfast_max_clients{group="g",member="a"}', values: 100x30}
      - {series: 'holdfast_degraded{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_disk_full{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_disk_stalled{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_damaged{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_lost_writes{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_certificate_expiry_time_seconds{group="g",member="a"}', values: 1300000x30}
      - {series: 'holdfast_request_duration_seconds_bucket{group="g",member="a",kind="read",le="0.05"}', values: 0+995x30}
      - {series: 'holdfast_request_duration_seconds_bucket{group="g",member="a",kind="read",le="0.5"}', values: 0+1000x30}
      - {series: 'holdfast_request_duration_seconds_bucket{group="g",member="a",kind="read",le="+Inf"}', values: 0+1000x30}
      - {series: 'holdfast_log_sync_duration_seconds_bucket{group="g",member="a",le="0.05"}', values: 0+995x30}
      - {series: 'holdfast_log_sync_duration_seconds_bucket{group="g",member="a",le="0.5"}', values: 0+1000x30}
      - {series: 'holdfast_log_sync_duration_seconds_bucket{group="g",member="a",le="+Inf"}', values: 0+1000x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples: []

  - name: a whole pair, which never has a spare member
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 1x30}
      - {series: 'holdfast_voters{group="g",member="a"}', values: 2x30}
      - {series: 'holdfast_spare_members{group="g",member="a"}', values: 0x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples: []

  - name: one of three is down
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 1x30}
      - {series: 'up{job="holdfast",instance="c"}', values: 0x30}
      - {series: 'holdfast_voters{group="g",member="a"}', values: 3x30}
      - {series: 'holdfast_spare_members{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_peer_up{group="g",member="a",peer="c"}', values: 0x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastMemberUnreachable"}', value: 1}
          - {labels: '{alertname="HoldfastMemberDown"}', value: 1}
          - {labels: '{alertname="HoldfastCannotSurviveFailure"}', value: 1}

  - name: the majority is lost
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 1x30}
      - {series: 'holdfast_primary{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_ready{group="g",member="a"}', values: 0x30}
      - {series: 'holdfast_timed_out_requests_total{group="g",member="a"}', values: 0+10x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastNoPrimary"}', value: 1}
          - {labels: '{alertname="HoldfastMemberNotReady"}', value: 1}
          - {labels: '{alertname="HoldfastRequestsTimingOut"}', value: 1}

  - name: every member is down
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 0x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastGroupUnreachable"}', value: 1}
          - {labels: '{alertname="HoldfastMemberUnreachable"}', value: 1}

  - name: a pair has a bad disk
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 1x30}
      - {series: 'holdfast_degraded{group="g",member="a"}', values: 1x30}
      - {series: 'holdfast_disk_stalled{group="g",member="a"}', values: 1x30}
      - {series: 'holdfast_loop_silence_seconds{group="g",member="a"}', values: 8x30}
      - {series: 'holdfast_peer_lag_seconds{group="g",member="a",peer="b"}', values: 6x30}
      - {series: 'holdfast_elections_total{group="g",member="a"}', values: 0+1x30}
      - {series: 'holdfast_log_sync_duration_seconds_bucket{group="g",member="a",le="0.05"}', values: 0+900x30}
      - {series: 'holdfast_log_sync_duration_seconds_bucket{group="g",member="a",le="0.5"}', values: 0+1000x30}
      - {series: 'holdfast_log_sync_duration_seconds_bucket{group="g",member="a",le="+Inf"}', values: 0+1000x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastPairDegraded"}', value: 1}
          - {labels: '{alertname="HoldfastDiskStalled"}', value: 1}
          - {labels: '{alertname="HoldfastLoopStuck"}', value: 1}
          - {labels: '{alertname="HoldfastMemberLagging"}', value: 1}
          - {labels: '{alertname="HoldfastFrequentElections"}', value: 1}
          - {labels: '{alertname="HoldfastSlowDisk"}', value: 1}

  - name: the group is too small for its load
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 1x30}
      - {series: 'holdfast_shed_requests_total{group="g",member="a"}', values: 0+100x30}
      - {series: 'holdfast_evicted_sessions_total{group="g",member="a"}', values: 0+5x30}
      - {series: 'holdfast_data_bytes{group="g",member="a"}', values: 95x30}
      - {series: 'holdfast_max_data_bytes{group="g",member="a"}', values: 100x30}
      - {series: 'holdfast_clients{group="g",member="a"}', values: 95x30}
      - {series: 'holdfast_max_clients{group="g",member="a"}', values: 100x30}
      - {series: 'holdfast_disk_full{group="g",member="a"}', values: 1x30}
      - {series: 'holdfast_request_duration_seconds_bucket{group="g",member="a",kind="write",le="0.05"}', values: 0+900x30}
      - {series: 'holdfast_request_duration_seconds_bucket{group="g",member="a",kind="write",le="0.5"}', values: 0+1000x30}
      - {series: 'holdfast_request_duration_seconds_bucket{group="g",member="a",kind="write",le="+Inf"}', values: 0+1000x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastShedding"}', value: 1}
          - {labels: '{alertname="HoldfastEvictingSessions"}', value: 1}
          - {labels: '{alertname="HoldfastNearlyFull"}', value: 1}
          - {labels: '{alertname="HoldfastTooManyClients"}', value: 1}
          - {labels: '{alertname="HoldfastDiskFull"}', value: 1}
          - {labels: '{alertname="HoldfastSlowRequests"}', value: 1}

  - name: a member has been neglected
    interval: 1m
    input_series:
      - {series: 'up{job="holdfast",instance="a"}', values: 1x30}
      - {series: 'holdfast_damaged{group="g",member="a"}', values: 1x30}
      - {series: 'holdfast_lost_writes{group="g",member="a"}', values: 3x30}
      - {series: 'holdfast_certificate_expiry_time_seconds{group="g",member="a"}', values: 600000x30}
    promql_expr_test:
      - expr: group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastDamaged"}', value: 1}
          - {labels: '{alertname="HoldfastLostWrites"}', value: 1}
          - {labels: '{alertname="HoldfastCertificateExpiring"}', value: 1}
