apiVersion: v1
kind: Node
metadata:
  name: steady
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: cheap
  labels: {spot: "true"}
status:
  allocatable: {cpu: 16, memory: 64Gi, pods: 110}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: api
spec:
  minAvailable: 1
  tasks:
  - name: worker
    replicas: 3
    template:
      metadata:
        labels: {tier: prod}
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 2}
