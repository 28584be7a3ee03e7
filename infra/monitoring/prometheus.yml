global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: viewgate
    static_configs:
      # One target for each member.
      - targets: ["127.0.0.1:8080"]
