apiVersion: v1
kind: ConfigMap
metadata:
  name: fumarole-scheduler
  namespace: fumarole
data:
  tiers.yaml: |
    actions: enqueue, allocate, backfill
    tiers:
    - plugins:
      - name: priority
      - name: gang
      - name: conformance
    - plugins:
      - name: overcommit
      - name: drf
      - name: predicates
      - name: proportion
      - name: nodeorder
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fumarole
  namespace: fumarole
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: fumarole}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fumarole}
    spec:
      serviceAccountName: fumarole
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: scheduler
        image: fumarole:0.1.0  # Replace it with the name under which you pushed your build.
        args: [run, --config=/etc/fumarole/tiers.yaml, --namespace=fumarole, "--listen=0.0.0.0:8080"]
        ports:
        - {name: http, containerPort: 8080}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          timeoutSeconds: 5
        resources:
          requests: {cpu: "1", memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: config, mountPath: /etc/fumarole, readOnly: true}
      volumes:
      - name: config
        configMap: {name: fumarole-scheduler}
