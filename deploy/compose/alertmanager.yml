# Alerts show on Alertmanager's page. Add a receiver to send them anywhere.
route:
  receiver: nobody
  group_by: [alertname, nameservice]
receivers:
  - name: nobody
