# A node keeps nothing of its own: the journal is in Kafka, and snapshots are in the shared store.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tailrace
  labels: {app.kubernetes.io/name: tailrace}
spec:
  replicas: 2
  # A new pod may spend as long compiling and restoring as its models need.
  progressDeadlineSeconds: 1800
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: tailrace}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tailrace}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A leader writes a snapshot before it stops.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tailrace}
      # The volume would hide what the image has compiled, and on another processor a node has to add to it.
      initContainers:
        - name: compiled
          image: tailrace:0.2.0
          command: [cp, -R, /var/cache/tailrace/., /compiled]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: compiled, mountPath: /compiled}
      containers:
        - name: tailrace
          image: tailrace:0.2.0
          args: [run, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - secretRef: {name: tailrace}
          ports:
            - {name: http, containerPort: 8000}
          # No probe uses /healthz. It fails when Kafka is away or a pipeline halts, which no restart mends,
          # and the node can still answer queries.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Lets the Service stop sending requests before the node stops answering.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/tailrace, readOnly: true}
            - {name: compiled, mountPath: /var/cache/tailrace}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: tailrace}
        - name: compiled
          emptyDir: {}
        # Idle models are spilled here, so do not give it `medium: Memory`.
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tailrace
  labels: {app.kubernetes.io/name: tailrace}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tailrace}
