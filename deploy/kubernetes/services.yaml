# For queries and events. Any ready node answers for every pipeline.
apiVersion: v1
kind: Service
metadata:
  name: tailrace
  labels: {app.kubernetes.io/name: tailrace}
spec:
  selector: {app.kubernetes.io/name: tailrace}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# For Prometheus, which must scrape each node, ready or not. The name resolves to every pod.
apiVersion: v1
kind: Service
metadata:
  name: tailrace-nodes
  labels: {app.kubernetes.io/name: tailrace}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: tailrace}
  ports:
    - {name: http, port: 8000, targetPort: http}
