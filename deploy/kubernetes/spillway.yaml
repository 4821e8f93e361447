# Spillway, in the namespace of the workers. It needs rbac.yaml, and a Secret
# named spillway with REDIS_URL, SPILLWAY_WEBHOOK_TOKEN and SPILLWAY_READ_TOKEN.
# docs/deploy.md has the commands.
apiVersion: v1
kind: ConfigMap
metadata:
  name: spillway
data:
  spillway.yml: |
    sources:
      jobs:
        kind: sidekiq
        url: ${REDIS_URL}
    targets:
      worker:
        source: jobs
        provider:
          kind: kubernetes
          # rbac.yaml must list this name too.
          deployment: worker
        policy:
          kind: step
          latency_threshold: 10s
          alert_interval: 3m
          max_additional_workers: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spillway
  labels:
    app.kubernetes.io/name: spillway
spec:
  # More are safe, as they share their state in Redis.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: spillway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: spillway
    spec:
      serviceAccountName: spillway
      # Or the Service below would add SPILLWAY_PORT and the like, which are not settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: spillway
          # Build the Dockerfile, push it to your registry, and name it here.
          image: registry.example.com/spillway:dev
          args: [run, --config.file=/etc/spillway/spillway.yml]
          envFrom:
            - secretRef:
                name: spillway
          ports:
            - name: http
              containerPort: 10763
          readinessProbe:
            httpGet:
              path: /-/ready
              port: http
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: http
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/spillway
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: spillway
---
apiVersion: v1
kind: Service
metadata:
  name: spillway
  labels:
    app.kubernetes.io/name: spillway
spec:
  selector:
    app.kubernetes.io/name: spillway
  ports:
    - name: http
      port: 10763
      targetPort: http
