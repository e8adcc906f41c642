# promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series: [{ series: 'wakeline_worker_up', values: 1x9 }]
    alert_rule_test:
      - { alertname: WakelineUnreachable, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineUnreachable
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Wakeline's metrics are missing: the server or its Redis is down." }
  - interval: 1m
    input_series: [{ series: 'wakeline_worker_up', values: 1x9 0x200 }]
    alert_rule_test:
      - { alertname: WakelineWorkerDown, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineWorkerDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No worker is running, so no block is heard." }
  - interval: 1m
    input_series: [{ series: 'wakeline_operator_trigger_failures', values: 1x9 3x200 }]
    alert_rule_test:
      - { alertname: WakelineOperatorUnreachable, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineOperatorUnreachable
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Notifications to the operator are failing." }
  - interval: 1m
    input_series: [{ series: 'wakeline_backlog_age_seconds', values: 5x9 90x200 }]
    alert_rule_test:
      - { alertname: WakelineBacklogOld, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineBacklogOld
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Messages wait in intake for more than a minute." }
  - interval: 1m
    input_series: [{ series: 'wakeline_oldest_waiting_seconds', values: 600x9 15000x200 }]
    alert_rule_test:
      - { alertname: WakelineBlockUnanswered, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineBlockUnanswered
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "A task has been waiting for more than four hours." }
  - interval: 1m
    input_series: [{ series: 'wakeline_refused_distress', values: 0x9 1x200 }]
    alert_rule_test:
      - { alertname: WakelineRefusedDistress, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineRefusedDistress
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "An agent said that it is stuck, and its message was refused." }
  - interval: 1m
    input_series: [{ series: 'wakeline_troubled_agents', values: 0x9 1x200 }]
    alert_rule_test:
      - { alertname: WakelineAgentInTrouble, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineAgentInTrouble
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "An agent is failing, held, slowed down or not being woken." }
  - interval: 1m
    input_series: [{ series: 'wakeline_messages_total{reason="internal-error"}', values: 0x9 1x200 }]
    alert_rule_test:
      - { alertname: WakelineInternalError, eval_time: 9m, exp_alerts: [] }
      - alertname: WakelineInternalError
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, reason: internal-error }
            exp_annotations: { summary: "A message hit a bug in Wakeline." }
