apiVersion: 1
providers:
  - name: zkfc
    type: file
    options:
      path: /var/lib/grafana/dashboards
