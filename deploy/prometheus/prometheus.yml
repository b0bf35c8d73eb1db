# For docker-compose.yml. With a Prometheus of your own, take the job and alerts.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tailrace
    static_configs:
      - targets: ["node-1:8000", "node-2:8000"]
