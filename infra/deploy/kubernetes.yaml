# Two members of one group. docs/deploy.md has the steps, and the Secret that this needs.
apiVersion: v1
kind: ConfigMap
metadata:
  name: viewgate
data:
  viewgate.yaml: |
    kafka:
      brokers: [kafka:9092]
      # A pod that is back within the session timeout keeps its partitions, and the others never stop.
      instance_id: ${POD_NAME}
      session_timeout: 45s
    clickhouse:
      url: http://clickhouse:8123
      password: ${CLICKHOUSE_PASSWORD}
    http:
      host: 0.0.0.0
      tokens: ${VIEWGATE_TOKEN}
      open_metrics: true
    streams:
      requests:
        topic: api-requests
        table: analytics.api_requests
        ingest:
          tokens: ${INGEST_TOKEN}
---
apiVersion: v1
kind: Service
metadata:
  name: viewgate
spec:
  selector: { app.kubernetes.io/name: viewgate }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: viewgate
spec:
  replicas: 2
  serviceName: viewgate
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: viewgate }
  template:
    metadata:
      labels: { app.kubernetes.io/name: viewgate }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8080" }
    spec:
      automountServiceAccountToken: false
      # Time to answer open requests and finish the block in flight. A kill loses nothing either.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: viewgate
          image: registry.example.com/viewgate:0.1.0
          ports:
            - { name: http, containerPort: 8080 }
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
          envFrom:
            - secretRef: { name: viewgate }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { cpu: "2", memory: 1Gi }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # Not /readyz: a hold is the same on every pod, and would take away ingest and the console just when they are needed.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # The Service goes on sending requests for a moment after the pod is told to stop.
            preStop: { exec: { command: [sleep, "5"] } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/viewgate, readOnly: true }
      volumes:
        - name: config
          configMap: { name: viewgate }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: viewgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: viewgate }
