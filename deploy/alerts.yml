# Prometheus alert rules. docs/operations.md says what to do about each.
groups:
  - name: wakeline
    rules:
      - alert: WakelineUnreachable
        expr: absent(wakeline_worker_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Wakeline's metrics are missing: the server or its Redis is down."
      - alert: WakelineWorkerDown
        expr: wakeline_worker_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No worker is running, so no block is heard."
      - alert: WakelineOperatorUnreachable
        expr: wakeline_operator_trigger_failures >= 3
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Notifications to the operator are failing."
      - alert: WakelineChannelDown
        expr: wakeline_channel_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "A channel to the operator's phone does not work."
      - alert: WakelineBacklogOld
        expr: wakeline_backlog_age_seconds > 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Messages wait in intake for more than a minute."
      - alert: WakelineBlockUnanswered
        expr: wakeline_oldest_waiting_seconds > 4 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A task has been waiting for more than four hours."
      - alert: WakelineApprovalUnsettled
        expr: wakeline_oldest_approval_seconds > 4 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "An agent has been waiting for an approval for more than four hours."
      - alert: WakelineRefusedDistress
        expr: wakeline_refused_distress > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "An agent said that it is stuck, and its message was refused."
      - alert: WakelineAgentInTrouble
        expr: wakeline_troubled_agents > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "An agent is failing, held, slowed down or not being woken."
      - alert: WakelineInternalError
        expr: increase(wakeline_messages_total{reason="internal-error"}[1h]) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A message hit a bug in Wakeline."
