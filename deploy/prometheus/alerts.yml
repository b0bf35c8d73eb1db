# Each rule has an entry in the runbook, docs/monitoring.md, and cases in alerts.test.yml.
# Every node reports the same committed figures, so the rules take max or min over nodes and never add those up.
groups:
  - name: tailrace-nodes
    rules:
      - alert: TailraceDown
        expr: (sum(up{job=~"tailrace.*"}) or vector(0)) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Tailrace node answers.
          runbook: docs/monitoring.md#tailracedown

      - alert: TailraceNodeDown
        expr: up{job=~"tailrace.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/monitoring.md#tailracenodedown

      - alert: TailraceBrokerUnreachable
        expr: tailrace_broker_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its broker."
          runbook: docs/monitoring.md#tailracebrokerunreachable

      - alert: TailraceReplicaRestarting
        expr: increase(tailrace_replica_restarts_total[15m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "The process of {{ $labels.pipeline }} keeps dying on {{ $labels.instance }}."
          runbook: docs/monitoring.md#tailracereplicarestarting

      - alert: TailraceHttpErrors
        expr: |
          sum by (job, instance) (rate(tailrace_http_requests_total{status=~"5..", route!~"healthz|readyz"}[5m]))
          / sum by (job, instance) (rate(tailrace_http_requests_total{route!~"healthz|readyz|livez|prometheus"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."
          runbook: docs/monitoring.md#tailracehttperrors

      # One node delivers at a time. The max over nodes keeps the wait running through a failover.
      - alert: TailraceNotificationsWaiting
        expr: max by (job, receiver) (tailrace_notifications_waiting) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Alerts are not reaching receiver {{ $labels.receiver }}."
          runbook: docs/monitoring.md#tailracenotificationswaiting

  - name: tailrace-pipelines
    rules:
      - alert: TailracePipelineHalted
        expr: max by (job, pipeline) (tailrace_shard_state{state="halted"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has halted."
          runbook: docs/monitoring.md#tailracepipelinehalted

      - alert: TailracePipelineStalled
        expr: sum by (job, instance, pipeline) (tailrace_shard_state{state=~"stalled|restoring|compiling"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is stalled or still starting on {{ $labels.instance }}."
          runbook: docs/monitoring.md#tailracepipelinestalled

      - alert: TailraceNoLeader
        expr: max by (job, pipeline, shard) (tailrace_shard_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No node leads shard {{ $labels.shard }} of {{ $labels.pipeline }}."
          runbook: docs/monitoring.md#tailracenoleader

      # The least lag is the leader's. A backlog that shrinks is a pipeline catching up, as it should.
      - alert: TailraceFallingBehind
        expr: |
          min by (job, pipeline) (tailrace_lag_records) > 10000
          and min by (job, pipeline) (deriv(tailrace_lag_records[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is {{ $value | humanize }} records behind, and not catching up."
          runbook: docs/monitoring.md#tailracefallingbehind

      - alert: TailraceDeadLetters
        expr: |
          max by (job, pipeline) (
            rate(tailrace_rejected_total[10m]) / (rate(tailrace_rejected_total[10m]) + rate(tailrace_events_total[10m]))
          ) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} rejects {{ $value | humanizePercentage }} of its records."
          runbook: docs/monitoring.md#tailracedeadletters

      # An idle pipeline needs no snapshot. `unless` also catches one that has never written any.
      - alert: TailraceSnapshotStale
        expr: |
          max by (job, pipeline) (increase(tailrace_events_total[30m])) > 0
          unless max by (job, pipeline) (tailrace_snapshot_age_seconds) < 3600
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is learning, but has no recent snapshot."
          runbook: docs/monitoring.md#tailracesnapshotstale

  - name: tailrace-models
    rules:
      - alert: TailraceModelDiverged
        expr: max by (job, pipeline) (increase(tailrace_alerts_total{type="diverged"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A model of {{ $labels.pipeline }} diverged."
          runbook: docs/monitoring.md#tailracemodeldiverged

      - alert: TailraceModelsDropped
        expr: max by (job, pipeline) (increase(tailrace_model_counts_total{type="evicted_models"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is dropping models."
          runbook: docs/monitoring.md#tailracemodelsdropped

      - alert: TailraceDrift
        expr: max by (job, pipeline, type) (increase(tailrace_alerts_total{type=~".+_drift"}[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.pipeline }} reported {{ $labels.type }}."
          runbook: docs/monitoring.md#tailracedrift

      # Visits are judged against the better of their baselines. The next event is judged only where no visit is scored.
      - alert: TailraceBelowBaseline
        expr: |
          (
            avg by (job, pipeline) (tailrace_quality{metric="visit_hit_rate@20", span="window"})
            / max by (job, pipeline) (tailrace_quality{metric=~"(popular|own)_visit_hit_rate@20", span="window"})
            or
            avg by (job, pipeline) (tailrace_quality{metric="hit_rate@20", span="window"})
            / avg by (job, pipeline) (tailrace_quality{metric="popular_hit_rate@20", span="window"})
          ) < 0.9
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} recommends worse than a baseline."
          runbook: docs/monitoring.md#tailracebelowbaseline
