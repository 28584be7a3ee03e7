groups:
  - name: viewgate
    rules:
      - alert: ViewgateDown
        expr: up{job="viewgate"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: ViewgateStreamHeld
        expr: max by (stream, code) (viewgate_hold_seconds{kind!="passing"}) > 60
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.stream }} is held by {{ $labels.code }}."
          description: "`viewgate status` gives the cause and the fix. Records wait in Kafka."

      - alert: ViewgateStreamRetrying
        expr: max by (stream, code) (viewgate_hold_seconds{kind="passing"}) > 300
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.stream }} has been retrying {{ $labels.code }} for five minutes."

      - alert: ViewgateLagGrowing
        expr: |
          sum by (stream) (max by (stream, topic, partition) (viewgate_lag_records))
            > 300 * sum by (stream) (rate(viewgate_records_total[5m]))
          unless on (stream) max by (stream) (viewgate_paused) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.stream }} is more than five minutes of work behind."

      # A series that is new has no increase, so its first appearance counts too.
      - alert: ViewgateDeadLetters
        expr: |
          sum by (stream, stage, view) (
            increase(viewgate_letters_total[10m]) > 0
            or (viewgate_letters_total > 0 unless viewgate_letters_total offset 10m)
          )
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.stream }} wrote dead letters at the stage {{ $labels.stage }} {{ $labels.view }}"
          description: "`viewgate dlq list` shows them."

      - alert: ViewgateViewLostBlocks
        expr: |
          sum by (stream, view) (
            increase(viewgate_view_lost_blocks_total[10m]) > 0
            or (viewgate_view_lost_blocks_total > 0 unless viewgate_view_lost_blocks_total offset 10m)
          )
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.view }} has the policy ignore, and lost whole blocks."
          description: "Mend the view, then run `viewgate backfill {{ $labels.view }}`."

      - alert: ViewgateTooManyParts
        expr: max by (table) (viewgate_partition_active_parts) > 500
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A partition of {{ $labels.table }} has {{ $value }} active parts."
          description: "By default ClickHouse slows inserts at 1,000, and refuses them at 3,000."

      - alert: ViewgateSlowInserts
        expr: |
          histogram_quantile(0.95, sum by (stream, table, le) (rate(viewgate_insert_duration_seconds_bucket[10m]))) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Inserts into {{ $labels.table }} take more than ten seconds."
          description: "The panel of time in each view shows which one is slow."

      - alert: ViewgateCheckError
        expr: max by (stream, rule, object) (viewgate_check_findings{severity="error"}) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.object }} breaks the rule {{ $labels.rule }}."
          description: "`viewgate check` gives the reason and the fix."

      - alert: ViewgateAuditFinding
        expr: min by (stream, view) (viewgate_audit_ok) == 0
        labels: { severity: critical }
        annotations:
          summary: "The audit of {{ $labels.stream }} has a finding at {{ $labels.view }}."
          description: "`viewgate audit --stream {{ $labels.stream }}` names the period."

      - alert: ViewgateAuditFailing
        expr: sum by (stream) (increase(viewgate_audit_failures_total[30m])) >= 3
        labels: { severity: warning }
        annotations:
          summary: "Audits of {{ $labels.stream }} cannot run."
