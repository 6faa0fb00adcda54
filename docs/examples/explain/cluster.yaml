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
  allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 4, pods: 110}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: urgent
value: 1000
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: sweep
spec:
  minMember: 2
status:
  phase: Running
---
apiVersion: v1
kind: Pod
metadata:
  name: sweep-0
  annotations: {scheduling.k8s.io/group-name: sweep}
spec:
  schedulerName: volcano
  nodeName: n1
  containers:
  - name: main
    image: app
    resources:
      limits: {cpu: 4, nvidia.com/gpu: 4}
status:
  phase: Running
---
apiVersion: v1
kind: Pod
metadata:
  name: sweep-1
  annotations: {scheduling.k8s.io/group-name: sweep}
spec:
  schedulerName: volcano
  nodeName: n1
  containers:
  - name: main
    image: app
    resources:
      limits: {cpu: 4, nvidia.com/gpu: 4}
status:
  phase: Running
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
spec:
  priorityClassName: urgent
  minAvailable: 2
  tasks:
  - name: worker
    replicas: 2
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            limits: {cpu: 4, nvidia.com/gpu: 4}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: web
spec:
  minAvailable: 1
  tasks:
  - name: worker
    replicas: 1
    template:
      spec:
        containers:
        - name: main
          image: app
          resources:
            limits: {cpu: 8, memory: 16Gi}
