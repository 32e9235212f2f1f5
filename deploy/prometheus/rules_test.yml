# promtool test rules rules_test.yml
# Samples are a minute apart. Each check lists every alert that fires at its time.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: "a nameservice without an active is not hidden by another, whose ids are the same"
    interval: 1m
    input_series:
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x4 0x4 1x9}
      - {series: 'zkfc_serving{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 0x20}
      - {series: 'zkfc_serving{job="zkfc", instance="b1", nameservice="b", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="b2", nameservice="b", namenode="nn2"}', values: 0x20}
    promql_expr_test:
      - expr: &firing count by (alertname, nameservice, namenode) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="ZkfcNoActive", nameservice="a"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples: []

  - name: "an active without a term counts while it runs"
    interval: 1m
    input_series:
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_namenode_role_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1", role="active"}', values: 1x20}
      - {series: 'zkfc_namenode_healthy{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_namenode_suspended{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x4 1x4 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="ZkfcNoActive", nameservice="a"}', value: 1}
          - {labels: '{alertname="ZkfcSuspended", nameservice="a", namenode="nn1"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples: []

  - name: "two actives, but not for one scrape across a failover"
    interval: 1m
    input_series:
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x2 0x2 1x4 0x9}
      - {series: 'zkfc_serving{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 0x1 1x18}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="ZkfcTwoActives", nameservice="a"}', value: 1}
      - expr: *firing
        eval_time: 12m
        exp_samples: []

  - name: "a standby that is not ready, and then in safe mode"
    interval: 1m
    input_series:
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_ready{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 0x20}
      - {series: 'zkfc_ready{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 0x7 1x12}
      - {series: 'zkfc_namenode_safe_mode{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 1x11 0x8}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="ZkfcNoStandbyReady", nameservice="a"}', value: 1}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ZkfcNoStandbyReady", nameservice="a"}', value: 1}
      - expr: *firing
        eval_time: 13m
        exp_samples: []

  - name: "mixed pair: ours is active, and Apache's standby may be ready"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 1x20}
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_ready{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_peer_heartbeat{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: "mixed pair: Apache's is active until it lets go of the lock"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 1x20}
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_ready{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_namenode_safe_mode{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_zookeeper_online{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_peer_heartbeat{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 0x20}
      - {series: 'zkfc_peer_holds_lock{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 1x9 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="ZkfcNoActive", nameservice="a"}', value: 1}

  - name: "mixed pair: Apache's is active, and ours is not ready"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 1x20}
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_ready{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_zookeeper_online{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_peer_heartbeat{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 0x20}
      - {series: 'zkfc_peer_holds_lock{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="ZkfcNoStandbyReady", nameservice="a"}', value: 1}

  - name: "mixed pair: ours serves while Apache's holds the lock"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 1x20}
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_zookeeper_online{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_peer_heartbeat{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 0x20}
      - {series: 'zkfc_peer_holds_lock{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="ZkfcTwoActives", nameservice="a"}', value: 1}

  - name: "mixed pair: without ZooKeeper, Apache's may still be active"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 1x20}
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_zookeeper_online{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x9 1x9}
      - {series: 'zkfc_peer_heartbeat{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 0x20}
      - {series: 'zkfc_peer_holds_lock{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 0x9 1x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ZkfcZooKeeperLost", nameservice="a", namenode="nn1"}', value: 1}
      - expr: *firing
        eval_time: 12m
        exp_samples: []

  - name: "a dead controller of ours is not taken for Apache's, until it is no longer a target"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 1x20}
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_ready{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_peer_heartbeat{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 1 0x19}
      - {series: 'up{job="zkfc", instance="a2"}', values: 1 0x9 stale}
      - {series: 'zkfc_build_info{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 1 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="ZkfcControllerDown", nameservice="a", namenode="nn2"}', value: 1}
          - {labels: '{alertname="ZkfcNoStandbyReady", nameservice="a"}', value: 1}
      - expr: *firing
        eval_time: 13m
        exp_samples: []

  - name: "an active and a standby that only Prometheus cannot reach"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 1x20}
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_ready{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_zookeeper_online{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_peer_holds_lock{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn2"}', values: 1x20}
      - {series: 'zkfc_peer_ready{job="zkfc", instance="a1", nameservice="a", namenode="nn1", peer="nn3"}', values: 1x20}
      - {series: 'up{job="zkfc", instance="a2"}', values: 1 0x19}
      - {series: 'zkfc_build_info{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 1 stale}
      - {series: 'up{job="zkfc", instance="a3"}', values: 1 0x19}
      - {series: 'zkfc_build_info{job="zkfc", instance="a3", nameservice="a", namenode="nn3"}', values: 1 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="ZkfcControllerDown", nameservice="a", namenode="nn2"}', value: 1}
          - {labels: '{alertname="ZkfcControllerDown", nameservice="a", namenode="nn3"}', value: 1}

  - name: "a controller that never answered"
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc", instance="a1"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ZkfcControllerDown"}', value: 1}

  - name: "flapping is counted over the nodes, and planned failovers are not"
    interval: 1m
    input_series:
      - {series: 'zkfc_transitions_total{job="zkfc", instance="a1", nameservice="a", namenode="nn1", result="promoted", cause="namenode-exited"}', values: 0x9 1x9 2x70}
      - {series: 'zkfc_transitions_total{job="zkfc", instance="a2", nameservice="a", namenode="nn2", result="promoted", cause="host-silent"}', values: 0x29 1x60}
      - {series: 'zkfc_transitions_total{job="zkfc", instance="a2", nameservice="a", namenode="nn2", result="promoted", cause="planned"}', values: 0+1x90}
      - {series: 'zkfc_transitions_total{job="zkfc", instance="a2", nameservice="a", namenode="nn2", result="blocked", cause="host-silent"}', values: 0+1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 29m
        exp_samples: []
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="ZkfcFlapping", nameservice="a"}', value: 1}
      - expr: *firing
        eval_time: 75m
        exp_samples: []

  - name: "restarts"
    interval: 1m
    input_series:
      - {series: 'zkfc_build_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x40}
      - {series: 'process_start_time_seconds{job="zkfc", instance="a1"}', values: 1 2 3 3 4x36}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ZkfcControllerRestarting", nameservice="a", namenode="nn1"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples: []

  - name: "faults of one node"
    interval: 1m
    input_series:
      - {series: 'zkfc_loop_age_seconds{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 60x4 1x9}
      - {series: 'zkfc_blocked_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1", code="no-proof"}', values: 1x4 stale}
      - {series: 'zkfc_namenode_healthy{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x4 1x9}
      - {series: 'zkfc_edits_reachable{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x4 1x9}
      - {series: 'zkfc_check_success{job="zkfc", instance="a1", nameservice="a", namenode="nn1", check="dns"}', values: 0x4 1x9}
      - {series: 'zkfc_check_success{job="zkfc", instance="a2", nameservice="a", namenode="nn2", check="clock"}', values: 0x4 1x9}
      - {series: 'zkfc_edits_problem_info{job="zkfc", instance="a1", nameservice="a", namenode="nn1", code="edits-damaged"}', values: 1x4 stale}
      - {series: 'zkfc_edits_problem_info{job="zkfc", instance="a2", nameservice="a", namenode="nn2", code="shared-dir-dropped"}', values: 1x4 stale}
      - {series: 'zkfc_edits_problem_info{job="zkfc", instance="a3", nameservice="a", namenode="nn3", code="edits-diverged"}', values: 1x4 stale}
      - {series: 'zkfc_edits_problem_info{job="zkfc", instance="a4", nameservice="a", namenode="nn4", code="shared-dir-unreachable"}', values: 1x4 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="ZkfcControllerStuck", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcFailoverBlocked", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcNameNodeDown", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcSharedEditsUnreachable", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcDNSFailing", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcClockSkewed", nameservice="a", namenode="nn2"}', value: 1}
          - {labels: '{alertname="ZkfcSharedEditsDamaged", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcSharedEditsDropped", nameservice="a", namenode="nn2"}', value: 1}
          - {labels: '{alertname="ZkfcSharedEditsDropped", nameservice="a", namenode="nn3"}', value: 1}
          - {labels: '{alertname="ZkfcSharedEditsUnreachable", nameservice="a", namenode="nn4"}', value: 1}
      - expr: *firing
        eval_time: 6m
        exp_samples: []

  - name: "a stuck lock is urgent only on the active"
    interval: 1m
    input_series:
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x40}
      - {series: 'zkfc_serving{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 0x40}
      - {series: 'zkfc_namenode_lock_stuck{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x9 0x30}
      - {series: 'zkfc_namenode_lock_stuck{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 1x35 0x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ZkfcNameNodeLockStuck", nameservice="a", namenode="nn1"}', value: 1}
      - expr: *firing
        eval_time: 32m
        exp_samples:
          - {labels: '{alertname="ZkfcStandbyLockStuck", nameservice="a", namenode="nn2"}', value: 1}
      - expr: *firing
        eval_time: 38m
        exp_samples: []

  - name: "unguarded: an active that is not armed and a standby that could not be, but not on JournalNodes"
    interval: 1m
    input_series:
      - {series: 'zkfc_serving{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_namenode_guarded{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 0x9 1x9}
      - {series: 'zkfc_namenode_guardable{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_namenode_guardable{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 0x9 1x9}
      - {series: 'zkfc_namenode_guardable{job="zkfc", instance="b1", nameservice="b", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_lease_needed{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_namenode_healthy{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x20}
      - {series: 'zkfc_lease_needed{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 1x20}
      - {series: 'zkfc_namenode_healthy{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 1x20}
      - {series: 'zkfc_lease_needed{job="zkfc", instance="b1", nameservice="b", namenode="nn1"}', values: 0x20}
      - {series: 'zkfc_namenode_healthy{job="zkfc", instance="b1", nameservice="b", namenode="nn1"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="ZkfcUnguarded", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcUnguarded", nameservice="a", namenode="nn2"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples: []

  - name: "slow troubles"
    interval: 1m
    input_series:
      - {series: 'zkfc_check_success{job="zkfc", instance="a1", nameservice="a", namenode="nn1", check="dns"}', values: 1x20}
      - {series: 'zkfc_check_warnings{job="zkfc", instance="a1", nameservice="a", namenode="nn1", check="dns"}', values: 1x17 0x2}
      - {series: 'zkfc_namenode_role_info{job="zkfc", instance="a2", nameservice="a", namenode="nn2", role="standby"}', values: 1x20}
      - {series: 'zkfc_edits_backlog_transactions{job="zkfc", instance="a2", nameservice="a", namenode="nn2"}', values: 2000000x17 900x2}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="ZkfcCheckDegraded", nameservice="a", namenode="nn1"}', value: 1}
          - {labels: '{alertname="ZkfcReplayBacklog", nameservice="a", namenode="nn2"}', value: 1}
      - expr: *firing
        eval_time: 19m
        exp_samples: []

  - name: "a pause without an end, one that ends in three hours, and one in a month"
    interval: 1m
    input_series:
      - {series: 'zkfc_paused{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x69 0x9}
      - {series: 'zkfc_paused{job="zkfc", instance="b1", nameservice="b", namenode="nn1"}', values: 1x80}
      - {series: 'zkfc_pause_end_timestamp_seconds{job="zkfc", instance="b1", nameservice="b", namenode="nn1"}', values: 10800x80}
      - {series: 'zkfc_paused{job="zkfc", instance="c1", nameservice="c", namenode="nn1"}', values: 1x69 0x9}
      - {series: 'zkfc_pause_end_timestamp_seconds{job="zkfc", instance="c1", nameservice="c", namenode="nn1"}', values: 2600000x69}
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples: []
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="ZkfcLeftPaused", nameservice="a"}', value: 1}
          - {labels: '{alertname="ZkfcLeftPaused", nameservice="c"}', value: 1}
      - expr: *firing
        eval_time: 72m
        exp_samples: []

  - name: "a drain"
    interval: 1m
    input_series:
      - {series: 'zkfc_drained{job="zkfc", instance="a1", nameservice="a", namenode="nn1"}', values: 1x1499 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 23h
        exp_samples: []
      - expr: *firing
        eval_time: 1470m
        exp_samples:
          - {labels: '{alertname="ZkfcLeftDrained", nameservice="a", namenode="nn1"}', value: 1}
      - expr: *firing
        eval_time: 1505m
        exp_samples: []
