apiVersion: v1
kind: ConfigMap
metadata:
  name: tailrace
  labels: {app.kubernetes.io/name: tailrace}
data:
  # Each ${NAME} comes from the Secret called tailrace. Nodes read this once: restart them after a change.
  tailrace.yaml: |
    kafka:
      bootstrap.servers: kafka:9092
    state: s3://your-bucket/tailrace
    log: json
    api_keys:
      read: ["${READ_KEY}"]
      write: ["${WRITE_KEY}"]
    pipelines:
      shop:
        kind: recommend
