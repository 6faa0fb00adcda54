apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable: {cpu: 10, memory: 20Gi, pods: 110}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: cpu-heavy-job
spec:
  minAvailable: 1
  tasks:
  - name: worker
    replicas: 5
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 2, memory: 500Mi}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: mem-heavy-job
spec:
  minAvailable: 1
  tasks:
  - name: worker
    replicas: 5
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 500m, memory: 4Gi}
