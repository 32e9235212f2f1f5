# Alerts for the controllers scraped as job "zkfc". Each runbook annotation points into docs/runbook.md.
groups:
  - name: zkfc
    rules:
      # "up" under the node's own name, which a dead controller can no longer give.
      - record: namenode:zkfc_up
        expr: |
          max by (job, instance, nameservice, namenode) (last_over_time(zkfc_build_info[1d]))
            * on (job, instance) group_left () up{job="zkfc"}

      # The nodes that are not scraped, which are taken to run Apache's controller.
      - record: namenode:zkfc_foreign
        expr: |
          group by (nameservice, namenode) (label_replace(zkfc_peer_heartbeat, "namenode", "$1", "peer", "(.*)"))
            unless on (nameservice, namenode) namenode:zkfc_up

      # The nodes that may be taking writes. One that cannot speak for itself counts while it holds the lock.
      - record: namenode:zkfc_active
        expr: |
          group by (nameservice, namenode) (
            zkfc_serving == 1
            or (
              zkfc_namenode_role_info{role="active"}
                and on (job, instance) zkfc_namenode_healthy == 1
                and on (job, instance) zkfc_namenode_suspended == 0
            )
            or (
              label_replace(
                zkfc_peer_holds_lock == 1 and on (job, instance) zkfc_zookeeper_online == 1,
                "namenode", "$1", "peer", "(.*)"
              ) unless on (nameservice, namenode) zkfc_serving
            )
          )

      # Without ZooKeeper, nothing can be known of an active under Apache's controller.
      - alert: ZkfcNoActive
        expr: |
          group by (nameservice) (zkfc_serving)
            unless on (nameservice) namenode:zkfc_active
            unless on (nameservice) (
              namenode:zkfc_foreign and on (nameservice) max by (nameservice) (zkfc_zookeeper_online) == 0
            )
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No NameNode of {{ $labels.nameservice }} is serving."
          runbook: docs/runbook.md#zkfcnoactive

      # Two scrapes on either side of a failover each see an active, so this must outlast a scrape interval.
      - alert: ZkfcTwoActives
        expr: count by (nameservice) (namenode:zkfc_active) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "More than one NameNode of {{ $labels.nameservice }} is active."
          runbook: docs/runbook.md#zkfctwoactives

      # A standby under Apache's controller, or one that only Prometheus cannot reach, may well be ready.
      - alert: ZkfcNoStandbyReady
        expr: |
          group by (nameservice) (zkfc_ready and on (nameservice) namenode:zkfc_active)
            unless on (nameservice) (zkfc_ready == 1 and on (job, instance) zkfc_namenode_safe_mode == 0)
            unless on (nameservice) (namenode:zkfc_foreign unless on (nameservice, namenode) namenode:zkfc_active)
            unless on (nameservice) (
              label_replace(
                zkfc_peer_ready == 1 and on (job, instance) zkfc_zookeeper_online == 1,
                "namenode", "$1", "peer", "(.*)"
              ) unless on (nameservice, namenode) zkfc_ready
            )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No standby of {{ $labels.nameservice }} could take over."
          runbook: docs/runbook.md#zkfcnostandbyready

      - alert: ZkfcFailoverBlocked
        expr: zkfc_blocked_info
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} gave up a takeover ({{ $labels.code }})."
          runbook: docs/runbook.md#zkfcfailoverblocked

      # Failovers that someone asked for do not count.
      - alert: ZkfcFlapping
        expr: |
          sum by (nameservice) (
            round(increase(zkfc_transitions_total{result="promoted", cause!~"planned|controller-stopped"}[1h]))
          ) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.nameservice }} has failed over three times or more in an hour."
          runbook: docs/runbook.md#zkfcflapping

      - alert: ZkfcControllerDown
        expr: namenode:zkfc_up == 0 or on (job, instance) up{job="zkfc"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The controller at {{ $labels.instance }} does not answer."
          runbook: docs/runbook.md#zkfccontrollerdown

      - alert: ZkfcControllerStuck
        expr: zkfc_loop_age_seconds > 10
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The control loop of {{ $labels.namenode }} of {{ $labels.nameservice }} is not turning."
          runbook: docs/runbook.md#zkfccontrollerstuck

      # The guard replaces a dead or hung daemon between two scrapes.
      - alert: ZkfcControllerRestarting
        expr: zkfc_build_info and on (job, instance) changes(process_start_time_seconds{job="zkfc"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "The controller of {{ $labels.namenode }} of {{ $labels.nameservice }} keeps restarting."
          runbook: docs/runbook.md#zkfccontrollerrestarting

      - alert: ZkfcZooKeeperLost
        expr: zkfc_zookeeper_online == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} cannot write to ZooKeeper."
          runbook: docs/runbook.md#zkfczookeeperlost

      - alert: ZkfcNameNodeDown
        expr: zkfc_namenode_healthy == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The NameNode {{ $labels.namenode }} of {{ $labels.nameservice }} is down or unhealthy."
          runbook: docs/runbook.md#zkfcnamenodedown

      - alert: ZkfcNameNodeLockStuck
        expr: zkfc_namenode_lock_stuck == 1 and on (job, instance) zkfc_serving == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The active NameNode {{ $labels.namenode }} of {{ $labels.nameservice }} answers health checks, but its namesystem lock is stuck."
          runbook: docs/runbook.md#zkfcnamenodelockstuck

      # A standby rightly holds its lock while it loads edits.
      - alert: ZkfcStandbyLockStuck
        expr: zkfc_namenode_lock_stuck == 1 and on (job, instance) zkfc_serving == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The standby NameNode {{ $labels.namenode }} of {{ $labels.nameservice }} answers health checks, but its namesystem lock is stuck."
          runbook: docs/runbook.md#zkfcstandbylockstuck

      - alert: ZkfcSuspended
        expr: zkfc_namenode_suspended == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The NameNode {{ $labels.namenode }} of {{ $labels.nameservice }} lost its lease and is suspended."
          runbook: docs/runbook.md#zkfcsuspended

      - alert: ZkfcUnguarded
        expr: |
          (zkfc_namenode_guardable == 0 or (zkfc_namenode_guarded == 0 and zkfc_serving == 1))
            and zkfc_lease_needed == 1
            and zkfc_namenode_healthy == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nothing would stop the NameNode {{ $labels.namenode }} of {{ $labels.nameservice }} if its host were cut off."
          runbook: docs/runbook.md#zkfcunguarded

      - alert: ZkfcDNSFailing
        expr: zkfc_check_success{check="dns"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} fails its DNS check and cannot be promoted."
          runbook: docs/runbook.md#zkfcdnsfailing

      - alert: ZkfcClockSkewed
        expr: zkfc_check_success{check="clock"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} fails its clock check and cannot be promoted."
          runbook: docs/runbook.md#zkfcclockskewed

      - alert: ZkfcCheckDegraded
        expr: zkfc_check_warnings > 0 and zkfc_check_success == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The {{ $labels.check }} check of {{ $labels.namenode }} of {{ $labels.nameservice }} passes with warnings."
          runbook: docs/runbook.md#zkfccheckdegraded

      - alert: ZkfcSharedEditsUnreachable
        expr: zkfc_edits_reachable == 0 or max without (code) (zkfc_edits_problem_info{code="shared-dir-unreachable"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} cannot use the shared edits directory."
          runbook: docs/runbook.md#zkfcsharededitsunreachable

      - alert: ZkfcSharedEditsDamaged
        expr: zkfc_edits_problem_info{code!~"shared-dir-dropped|edits-diverged|shared-dir-unreachable"}
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} cannot replay the shared edit log ({{ $labels.code }})."
          runbook: docs/runbook.md#zkfcsharededitsdamaged

      - alert: ZkfcSharedEditsDropped
        expr: zkfc_edits_problem_info{code=~"shared-dir-dropped|edits-diverged"}
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The NameNode {{ $labels.namenode }} of {{ $labels.nameservice }} has parted from the shared edit log ({{ $labels.code }})."
          runbook: docs/runbook.md#zkfcsharededitsdropped

      - alert: ZkfcReplayBacklog
        expr: zkfc_edits_backlog_transactions > 1e6 and on (job, instance) zkfc_namenode_role_info{role="standby"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} is over a million transactions behind."
          runbook: docs/runbook.md#zkfcreplaybacklog

      # A pause with an end is left alone, unless that end is over a day away.
      - alert: ZkfcLeftPaused
        expr: group by (nameservice) (zkfc_paused == 1 unless zkfc_pause_end_timestamp_seconds - time() < 86400)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Automatic failover of {{ $labels.nameservice }} is still paused."
          runbook: docs/runbook.md#zkfcleftpaused

      - alert: ZkfcLeftDrained
        expr: zkfc_drained == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namenode }} of {{ $labels.nameservice }} is still drained."
          runbook: docs/runbook.md#zkfcleftdrained
