apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable: {cpu: 8, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
status:
  allocatable: {cpu: 8, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: n3
status:
  allocatable: {cpu: 8, memory: 16Gi, pods: 110}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: web
spec:
  tasks:
  - name: worker
    replicas: 6
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 1, memory: 2Gi}
