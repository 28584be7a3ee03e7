apiVersion: 1
providers:
  - { name: viewgate, type: file, options: { path: /etc/grafana/dashboards } }
