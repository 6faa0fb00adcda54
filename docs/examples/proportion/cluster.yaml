apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable: {cpu: 9, memory: 32Gi, pods: 110}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: team-a-queue
spec:
  weight: 2
  capability: {cpu: 10, memory: 20Gi}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: team-b-queue
spec:
  weight: 1
  capability: {cpu: 10, memory: 20Gi}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: job-team-a
spec:
  queue: team-a-queue
  tasks:
  - name: worker
    replicas: 10
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 1}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: job-team-b
spec:
  queue: team-b-queue
  tasks:
  - name: worker
    replicas: 10
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 1}
