apiVersion: 1
providers:
  - name: tailrace
    folder: Tailrace
    type: file
    options:
      path: /etc/grafana/dashboards
