# A sample. The rules need only that the job is called zkfc.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # List every node that runs this controller, and none that runs Apache's.
  - job_name: zkfc
    static_configs:
      - targets: [nn1:8018, nn2:8018]
