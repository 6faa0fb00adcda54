apiVersion: v1
kind: Node
metadata:
  name: n1
status:
  allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 8, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
status:
  allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 8, pods: 110}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: prod
spec:
  weight: 1
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research
spec:
  weight: 2
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: notebooks
spec:
  queue: prod
  tasks:
  - name: worker
    replicas: 4
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
            limits: {nvidia.com/gpu: 1}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  queue: research
  tasks:
  - name: worker
    replicas: 1
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            requests: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 8}
            limits: {nvidia.com/gpu: 8}
