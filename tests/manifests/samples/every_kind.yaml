# One object of each kind that is read, with as many of the fields that are read as fit. It gives no warning.
apiVersion: v1
kind: List
fumarole: {format: 1, time: "2026-01-02T00:00:00Z"}
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: n1
    labels: {zone: a, gen: 3}
    annotations: {volcano.sh/oversubscription-cpu: "1000"}
  spec:
    unschedulable: false
    taints: [{key: spot, value: "true", effect: PreferNoSchedule}]
  status:
    allocatable: {cpu: 64, memory: 256Gi, pods: 110, nvidia.com/gpu: 8}
    images: [{names: ["app:1"], sizeBytes: 900000000}]
- {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: ml}}}
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: quota}
  status: {hard: {cpu: 100}, used: {cpu: 1}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {selector: {matchLabels: {app: web}}}
  status: {disruptionsAllowed: 1}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100, globalDefault: false}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: Queue
  metadata:
    name: ml
    annotations: {volcano.sh/hierarchy: ml, volcano.sh/hierarchy-weights: "2"}
  spec:
    weight: 2
    priority: 1
    parent: root
    reclaimable: true
    capability: {cpu: 60}
    deserved: {cpu: 8}
    guarantee: {resource: {cpu: 4}}
  status: {state: Open}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata:
    name: serve
    creationTimestamp: "2026-01-01T00:00:00Z"
    annotations: {fumarole.io/estimate: 1h}
  spec: {minMember: 1, minTaskMember: {w: 1}, minResources: {cpu: 1}, queue: ml, priorityClassName: high}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: serve-0
    namespace: default
    uid: u1
    creationTimestamp: "2026-01-01T00:00:00Z"
    labels: {app: serve, volcano.sh/preemptable: "false"}
    annotations: {scheduling.k8s.io/group-name: serve, volcano.sh/task-spec: w, volcano.sh/task-priority: "5"}
    ownerReferences: [{kind: Server, name: serve, uid: u0, controller: true}]
  spec:
    schedulerName: volcano
    nodeName: n1
    priority: 100
    preemptionPolicy: Never
    hostNetwork: true
    overhead: {cpu: 100m}
    resources: {limits: {memory: 4Gi}}
    nodeSelector: {zone: a}
    tolerations: [{key: spot, operator: Equal, value: "true", effect: NoSchedule}]
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
    resourceClaims: [{name: device}]
    initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 100m}}}]
    containers:
    - name: main
      image: app:1
      ports: [{containerPort: 80, protocol: TCP, hostIP: 0.0.0.0}]
      resources: {requests: {cpu: 1}, limits: {nvidia.com/gpu: 1}}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: gen, operator: Gt, values: [2]}]
            matchFields: [{key: metadata.name, operator: In, values: [n1]}]
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: zone, operator: Exists}]}}
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: zone, labelSelector: {}, matchLabelKeys: [app], namespaces: [a], namespaceSelector: {}}
    topologySpreadConstraints:
    - {maxSkew: 1, minDomains: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}
  status:
    phase: Running
    startTime: "2026-01-01T00:00:09Z"
    conditions: [{type: PodScheduled, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}]
    containerStatuses: [{name: main, resources: {requests: {cpu: 2}}, allocatedResources: {cpu: 2}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: alone
  ownerReferences: [{kind: DaemonSet, name: agent, uid: u2, controller: true}]
  annotations: {scheduling.volcano.sh/queue-name: ml}
spec:
  schedulerName: volcano
  schedulingGates: [{name: hold}]
  containers: [{name: main, image: app, resources: {limits: {cpu: 1}}}]
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train, uid: u3}
spec:
  minAvailable: 1
  queue: ml
  priorityClassName: high
  runningEstimate: 2h
  plugins: {svc: []}
  tasks:
  - name: ps
    replicas: 1
    minAvailable: 1
    template: &template
      metadata: {labels: {app: web}}
      spec:
        schedulerName: volcano
        containers: [{name: main, image: app, resources: {requests: {cpu: 0.5, memory: 1Gi}}}]
  - {name: worker, replicas: 2, dependsOn: {name: [ps], iteration: any}, template: *template}
status: {state: {phase: Pending}}
---
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {scheduling.volcano.sh/group-min-member: "2"}}
  spec:
    replicas: 2
    selector: {matchLabels: {app: web}}
    template: &template
      metadata: {labels: {app: web}}
      spec:
        schedulerName: volcano
        containers: [{name: main, image: app, resources: {requests: {cpu: 1}}}]
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: cache}, spec: {replicas: 1, template: *template}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec: {replicas: 2, ordinals: {start: 1}, podManagementPolicy: Parallel, template: *template}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: batch}
  spec: {parallelism: 2, completions: 4, completionMode: Indexed, template: *template}
  status: {succeeded: 1}
- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  metadata: {name: torch}
  spec:
    runPolicy: {schedulingPolicy: {minAvailable: 2, queue: ml}}
    pytorchReplicaSpecs: {Master: {template: *template}, Worker: {replicas: 2, template: *template}}
- {apiVersion: kubeflow.org/v1, kind: TFJob, metadata: {name: tf}, spec: {tfReplicaSpecs: {PS: {template: *template}}}}
- apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  metadata: {name: mpi}
  spec:
    mpiReplicaSpecs: {Launcher: {template: *template}, Worker: {replicas: 2, template: *template}}
- apiVersion: ray.io/v1
  kind: RayCluster
  metadata: {name: ray}
  spec: &ray
    headGroupSpec: {template: *template}
    workerGroupSpecs: [{groupName: g, replicas: 1, minReplicas: 1, maxReplicas: 2, numOfHosts: 1, template: *template}]
- {apiVersion: ray.io/v1, kind: RayJob, metadata: {name: rayjob}, spec: {rayClusterSpec: *ray}}
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  metadata: {name: spark}
  spec:
    type: Python
    batchScheduler: volcano
    memoryOverheadFactor: "0.2"
    dynamicAllocation: {enabled: true, initialExecutors: 2}
    driver: {cores: 1, memory: 512m, memoryOverhead: 1g, labels: {a: b}}
    executor: {coreRequest: 500m, instances: 1, memory: 1g, gpu: {name: nvidia.com/gpu, quantity: 1}}
- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  metadata: {name: lws}
  spec:
    replicas: 2
    startupPolicy: LeaderReady
    leaderWorkerTemplate: {size: 2, workerTemplate: *template}
