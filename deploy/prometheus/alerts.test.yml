# promtool test rules deploy/prometheus/alerts.test.yml
# Beside what should fire, each case has series that come close and should not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one node goes, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="tailrace", instance="a"}', values: 1x9 0x20}
      - {series: 'up{job="tailrace", instance="b"}', values: 1x19 0x10}
      - {series: 'up{job="other", instance="c"}', values: 0x30}
      - {series: 'up{job="other", instance="d"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 13m, alertname: TailraceNodeDown}
      - eval_time: 16m
        alertname: TailraceNodeDown
        exp_alerts:
          - exp_labels: {severity: warning, job: tailrace, instance: a}
            exp_annotations: {summary: a does not answer., runbook: "docs/monitoring.md#tailracenodedown"}
      - {eval_time: 19m, alertname: TailraceDown}
      - eval_time: 23m
        alertname: TailraceDown
        exp_alerts: &down
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No Tailrace node answers., runbook: "docs/monitoring.md#tailracedown"}

  - name: discovery finds no node at all
    interval: 1m
    input_series:
      - {series: 'up{job="tailrace", instance="a"}', values: 1x3 stale}
    alert_rule_test:
      - {eval_time: 7m, alertname: TailraceDown, exp_alerts: *down}

  - name: one node loses the broker, and the other only for a minute
    interval: 1m
    input_series:
      - {series: 'tailrace_broker_up{instance="a"}', values: 1 0x5}
      - {series: 'tailrace_broker_up{instance="b"}', values: 1x3 0 1}
    alert_rule_test:
      - eval_time: 4m
        alertname: TailraceBrokerUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot reach its broker.
              runbook: docs/monitoring.md#tailracebrokerunreachable

  - name: three deaths, against two
    interval: 1m
    input_series:
      - {series: 'tailrace_replica_restarts_total{instance="a", pipeline="p"}', values: 0x10 1 2 3x5}
      - {series: 'tailrace_replica_restarts_total{instance="b", pipeline="p"}', values: 0x10 1 2x6}
    alert_rule_test:
      - eval_time: 16m
        alertname: TailraceReplicaRestarting
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, pipeline: p}
            exp_annotations:
              summary: The process of p keeps dying on a.
              runbook: docs/monitoring.md#tailracereplicarestarting

  - name: probes neither raise the share of failed requests nor dilute it
    interval: 1m
    input_series:
      - {series: 'tailrace_http_requests_total{instance="a", route="predict", status="200"}', values: 0+90x20}
      - {series: 'tailrace_http_requests_total{instance="a", route="predict", status="503"}', values: 0+10x20}
      - {series: 'tailrace_http_requests_total{instance="a", route="livez", status="200"}', values: 0+900x20}
      - {series: 'tailrace_http_requests_total{instance="b", route="predict", status="404"}', values: 0+90x20}
      - {series: 'tailrace_http_requests_total{instance="b", route="healthz", status="503"}', values: 0+90x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TailraceHttpErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a fails 10% of its requests., runbook: "docs/monitoring.md#tailracehttperrors"}

  - name: a halt on any node
    interval: 1m
    input_series:
      - {series: 'tailrace_shard_state{instance="a", pipeline="p", state="halted"}', values: 0 0 1}
      - {series: 'tailrace_shard_state{instance="b", pipeline="p", state="halted"}', values: 0 0 0}
      - {series: 'tailrace_shard_state{instance="b", pipeline="p", state="ready"}', values: 1 1 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: TailracePipelineHalted}
      - eval_time: 2m
        alertname: TailracePipelineHalted
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: p}
            exp_annotations: {summary: p has halted., runbook: "docs/monitoring.md#tailracepipelinehalted"}

  - name: a shard that goes from stalled to restoring, and one that restores and is ready
    interval: 1m
    input_series:
      - {series: 'tailrace_shard_state{instance="a", pipeline="p", state="stalled"}', values: 1x4 0x10}
      - {series: 'tailrace_shard_state{instance="a", pipeline="p", state="restoring"}', values: 0x4 1x10}
      - {series: 'tailrace_shard_state{instance="b", pipeline="p", state="restoring"}', values: 1x4 0x10}
      - {series: 'tailrace_shard_state{instance="b", pipeline="p", state="ready"}', values: 0x4 1x10}
    alert_rule_test:
      - eval_time: 11m
        alertname: TailracePipelineStalled
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, pipeline: p}
            exp_annotations:
              summary: p is stalled or still starting on a.
              runbook: docs/monitoring.md#tailracepipelinestalled

  - name: one shard fails over, and nobody takes the other
    interval: 1m
    input_series:
      - {series: 'tailrace_shard_leader{instance="a", pipeline="p", shard="0"}', values: 1 0x10}
      - {series: 'tailrace_shard_leader{instance="b", pipeline="p", shard="0"}', values: 0 0 1x9}
      - {series: 'tailrace_shard_leader{instance="a", pipeline="p", shard="1"}', values: 1 0x10}
      - {series: 'tailrace_shard_leader{instance="b", pipeline="p", shard="1"}', values: 0x11}
    alert_rule_test:
      - eval_time: 8m
        alertname: TailraceNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: p, shard: "1"}
            exp_annotations: {summary: No node leads shard 1 of p., runbook: "docs/monitoring.md#tailracenoleader"}

  - name: lag that grows, lag that shrinks, and lag that is large only if both nodes are counted
    interval: 1m
    input_series:
      - {series: 'tailrace_lag_records{instance="a", pipeline="growing"}', values: 20000+1000x20}
      - {series: 'tailrace_lag_records{instance="b", pipeline="growing"}', values: 20500+1000x20}
      - {series: 'tailrace_lag_records{instance="a", pipeline="shrinking"}', values: 900000-1000x20}
      - {series: 'tailrace_lag_records{instance="a", pipeline="small"}', values: 6000+10x20}
      - {series: 'tailrace_lag_records{instance="b", pipeline="small"}', values: 6000+10x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TailraceFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: growing}
            exp_annotations:
              summary: growing is 35k records behind, and not catching up.
              runbook: docs/monitoring.md#tailracefallingbehind

  - name: many rejects, few rejects and no records
    interval: 1m
    input_series:
      - {series: 'tailrace_events_total{instance="a", pipeline="many"}', values: 0+950x20}
      - {series: 'tailrace_events_total{instance="b", pipeline="many"}', values: 0+950x20}
      - {series: 'tailrace_rejected_total{instance="a", pipeline="many"}', values: 0+50x20}
      - {series: 'tailrace_rejected_total{instance="b", pipeline="many"}', values: 0+50x20}
      - {series: 'tailrace_events_total{instance="a", pipeline="few"}', values: 0+995x20}
      - {series: 'tailrace_rejected_total{instance="a", pipeline="few"}', values: 0+5x20}
      - {series: 'tailrace_events_total{instance="a", pipeline="idle"}', values: 7x20}
      - {series: 'tailrace_rejected_total{instance="a", pipeline="idle"}', values: 7x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: TailraceDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: many}
            exp_annotations: {summary: many rejects 5% of its records., runbook: "docs/monitoring.md#tailracedeadletters"}

  - name: an old snapshot, none, a fresh one, and an old one of an idle pipeline
    interval: 1m
    input_series:
      - {series: 'tailrace_events_total{pipeline="old"}', values: 0+10x30}
      - {series: 'tailrace_snapshot_age_seconds{pipeline="old"}', values: 3600+60x30}
      - {series: 'tailrace_events_total{pipeline="none"}', values: 0+10x30}
      - {series: 'tailrace_events_total{pipeline="fresh"}', values: 0+10x30}
      - {series: 'tailrace_snapshot_age_seconds{pipeline="fresh"}', values: 300x30}
      - {series: 'tailrace_events_total{pipeline="idle"}', values: 10x30}
      - {series: 'tailrace_snapshot_age_seconds{pipeline="idle"}', values: 3600+60x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: TailraceSnapshotStale
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: old}
            exp_annotations:
              summary: old is learning, but has no recent snapshot.
              runbook: docs/monitoring.md#tailracesnapshotstale
          - exp_labels: {severity: warning, pipeline: none}
            exp_annotations:
              summary: none is learning, but has no recent snapshot.
              runbook: docs/monitoring.md#tailracesnapshotstale

  - name: a model's alert fires once for both nodes, then ends; a node that joins brings no old one back
    interval: 1m
    input_series:
      - {series: 'tailrace_alerts_total{instance="a", pipeline="p", type="diverged"}', values: 0x4 1x30}
      - {series: 'tailrace_alerts_total{instance="b", pipeline="p", type="diverged"}', values: 0x4 1x30}
      - {series: 'tailrace_alerts_total{instance="c", pipeline="p", type="diverged"}', values: _x24 1x10}
      - {series: 'tailrace_alerts_total{instance="a", pipeline="p", type="feature_drift"}', values: 3x4 4x30}
      - {series: 'tailrace_alerts_total{instance="b", pipeline="p", type="feature_drift"}', values: 3x4 4x30}
      - {series: 'tailrace_alerts_total{instance="a", pipeline="q", type="semantic_change"}', values: 0+1x35}
    alert_rule_test:
      - eval_time: 6m
        alertname: TailraceModelDiverged
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: p}
            exp_annotations: {summary: A model of p diverged., runbook: "docs/monitoring.md#tailracemodeldiverged"}
      - eval_time: 6m
        alertname: TailraceDrift
        exp_alerts:
          - exp_labels: {severity: info, pipeline: p, type: feature_drift}
            exp_annotations: {summary: p reported feature_drift., runbook: "docs/monitoring.md#tailracedrift"}
      - {eval_time: 30m, alertname: TailraceModelDiverged}
      - {eval_time: 30m, alertname: TailraceDrift}

  - name: a recommender below its baseline, and one level with it
    interval: 1m
    input_series:
      - {series: 'tailrace_quality{pipeline="below", metric="hit_rate@20", span="window"}', values: 0.1x70}
      - {series: 'tailrace_quality{pipeline="below", metric="popular_hit_rate@20", span="window"}', values: 0.2x70}
      - {series: 'tailrace_quality{pipeline="level", metric="hit_rate@20", span="window"}', values: 0.19x70}
      - {series: 'tailrace_quality{pipeline="level", metric="popular_hit_rate@20", span="window"}', values: 0.2x70}
    alert_rule_test:
      - {eval_time: 30m, alertname: TailraceBelowBaseline}
      - eval_time: 65m
        alertname: TailraceBelowBaseline
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: below}
            exp_annotations:
              summary: below recommends worse than a baseline.
              runbook: docs/monitoring.md#tailracebelowbaseline

  - name: once visits are scored they decide, against the better baseline
    interval: 1m
    input_series:
      - {series: 'tailrace_quality{pipeline="below", metric="visit_hit_rate@20", span="window"}', values: 0.1x70}
      - {series: 'tailrace_quality{pipeline="below", metric="popular_visit_hit_rate@20", span="window"}', values: 0.05x70}
      - {series: 'tailrace_quality{pipeline="below", metric="own_visit_hit_rate@20", span="window"}', values: 0.2x70}
      - {series: 'tailrace_quality{pipeline="below", metric="hit_rate@20", span="window"}', values: 0.4x70}
      - {series: 'tailrace_quality{pipeline="below", metric="popular_hit_rate@20", span="window"}', values: 0.1x70}
      - {series: 'tailrace_quality{pipeline="above", metric="visit_hit_rate@20", span="window"}', values: 0.2x70}
      - {series: 'tailrace_quality{pipeline="above", metric="popular_visit_hit_rate@20", span="window"}', values: 0.1x70}
      - {series: 'tailrace_quality{pipeline="above", metric="own_visit_hit_rate@20", span="window"}', values: 0.15x70}
      - {series: 'tailrace_quality{pipeline="above", metric="hit_rate@20", span="window"}', values: 0.1x70}
      - {series: 'tailrace_quality{pipeline="above", metric="popular_hit_rate@20", span="window"}', values: 0.2x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: TailraceBelowBaseline
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: below}
            exp_annotations:
              summary: below recommends worse than a baseline.
              runbook: docs/monitoring.md#tailracebelowbaseline

  - name: dropped models fire once for both nodes, and none do not
    interval: 1m
    input_series:
      - {series: 'tailrace_model_counts_total{instance="a", pipeline="p", type="evicted_models"}', values: 0x4 9x9}
      - {series: 'tailrace_model_counts_total{instance="b", pipeline="p", type="evicted_models"}', values: 0x4 9x9}
      - {series: 'tailrace_model_counts_total{instance="a", pipeline="q", type="evicted_models"}', values: 0x14}
    alert_rule_test:
      - eval_time: 6m
        alertname: TailraceModelsDropped
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: p}
            exp_annotations: {summary: p is dropping models., runbook: "docs/monitoring.md#tailracemodelsdropped"}

  - name: one receiver stays away across a failover, and the other comes back
    interval: 1m
    input_series:
      - {series: 'tailrace_notifications_waiting{instance="a", receiver="0"}', values: 3x5 0x9}
      - {series: 'tailrace_notifications_waiting{instance="b", receiver="0"}', values: 0x5 4x9}
      - {series: 'tailrace_notifications_waiting{instance="a", receiver="1"}', values: 3x5 0x9}
      - {series: 'tailrace_notifications_waiting{instance="b", receiver="1"}', values: 0x5 3 3 0 1x6}
    alert_rule_test:
      - {eval_time: 9m, alertname: TailraceNotificationsWaiting}
      - eval_time: 12m
        alertname: TailraceNotificationsWaiting
        exp_alerts:
          - exp_labels: {severity: warning, receiver: "0"}
            exp_annotations:
              summary: Alerts are not reaching receiver 0.
              runbook: docs/monitoring.md#tailracenotificationswaiting
