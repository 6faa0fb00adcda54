"""Misspelt and misplaced fields in the kinds that the model has no class for."""

from collections.abc import Iterator, Mapping, Sequence

from fumarole.manifests.fields import Fields
from fumarole.manifests.objects import Item
from fumarole.manifests.warnings import IN_POD_SPEC, Warnings, field_meant

_Outline = Mapping[str, str]
"""By a map's path, the fields that matter and all that resemble them. A path goes through lists; `*` is any key."""

_OF_ANY_OBJECT = "apiVersion kind metadata status"


def _under(prefix: str, outline: _Outline) -> _Outline:
    return {path.replace("spec", prefix, 1): names for path, names in outline.items()}


def _kubeflow(replicas: str, more: str = "") -> _Outline:
    return {
        "spec": f"{replicas} runPolicy schedulingPolicy {more}",  # Its reader warns of a schedulingPolicy here.
        f"spec.{replicas}.*": "replicas restartPolicy template",
        "spec.runPolicy": """activeDeadlineSeconds backoffLimit cleanPodPolicy managedBy schedulingPolicy suspend
            ttlSecondsAfterFinished""",
        "spec.runPolicy.schedulingPolicy": "minAvailable minResources priorityClass queue scheduleTimeoutSeconds",
    }


_REPLICATED = "replicas selector template minReadySeconds"
_JOB = {
    "spec": """parallelism completions completionMode template selector manualSelector suspend managedBy backoffLimit
        backoffLimitPerIndex maxFailedIndexes activeDeadlineSeconds ttlSecondsAfterFinished podFailurePolicy
        podReplacementPolicy successPolicy"""
}
_DEVICE_CLAIM = {"spec": "devices", "spec.devices": "requests constraints config"}
_STORAGE = "accessModes storageClassName volumeMode volumeAttributesClassName"
_RAY_CLUSTER = {
    "spec": """headGroupSpec workerGroupSpecs enableInTreeAutoscaling autoscalerOptions authOptions managedBy suspend
        gcsFaultToleranceOptions headServiceAnnotations historyServerOptions networkPolicy rayVersion tlsOptions
        upgradeStrategy""",
    "spec.workerGroupSpecs": """groupName replicas minReplicas maxReplicas numOfHosts template suspend labels priority
        resources idleTimeoutSeconds rayStartParams scaleStrategy""",
}
_SPARK_POD = """cores coreLimit coreRequest memory memoryLimit memoryOverhead gpu affinity nodeSelector tolerations
    annotations labels configMaps secrets dnsConfig env envFrom envSecretKeyRefs envVars hostAliases hostNetwork image
    initContainers sidecars javaOptions lifecycle podSecurityContext securityContext ports priorityClassName
    schedulerName serviceAccount shareProcessNamespace template terminationGracePeriodSeconds volumeMounts"""
_TRAINING_RUNTIME = {"spec": "mlPolicy podGroupPolicy template", "spec.mlPolicy": "numNodes flux jax mpi torch xgboost"}

OUTLINES: Mapping[str, _Outline] = {
    "ResourceQuota": {"spec": "hard scopes scopeSelector"},
    "LimitRange": {"spec": "limits", "spec.limits": "type min max default defaultRequest maxLimitRequestRatio"},
    "RuntimeClass.node.k8s.io": {
        "": "handler overhead scheduling",
        "overhead": "podFixed",
        "scheduling": "nodeSelector tolerations",
    },
    "PersistentVolume": {
        "spec": f"{_STORAGE} capacity claimRef csi iscsi nodeAffinity mountOptions persistentVolumeReclaimPolicy",
        "spec.nodeAffinity": "required",
    },
    "PersistentVolumeClaim": {"spec": f"{_STORAGE} resources selector volumeName dataSource dataSourceRef"},
    "StorageClass.storage.k8s.io": {
        "": "provisioner volumeBindingMode allowedTopologies allowVolumeExpansion mountOptions parameters reclaimPolicy"
    },
    "CSINode.storage.k8s.io": {"spec": "drivers", "spec.drivers": "name nodeID topologyKeys allocatable"},
    "DeviceClass.resource.k8s.io": {"spec": "selectors config extendedResourceName"},
    "ResourceClaim.resource.k8s.io": _DEVICE_CLAIM,
    "ResourceClaimTemplate.resource.k8s.io": {"spec": "metadata spec", **_under("spec.spec", _DEVICE_CLAIM)},
    "ResourceSlice.resource.k8s.io": {
        "spec": "driver pool devices nodeName nodeSelector allNodes perDeviceNodeSelection sharedCounters"
    },
    "HyperNode.topology.volcano.sh": {"spec": "tier tierName members"},
    "Deployment.apps": {"spec": f"{_REPLICATED} paused strategy revisionHistoryLimit progressDeadlineSeconds"},
    "ReplicaSet.apps": {"spec": _REPLICATED},
    "StatefulSet.apps": {
        "spec": f"""{_REPLICATED} ordinals podManagementPolicy volumeClaimTemplates serviceName updateStrategy
            revisionHistoryLimit persistentVolumeClaimRetentionPolicy"""
    },
    "Job.batch": _JOB,
    "CronJob.batch": _under("spec.jobTemplate.spec", _JOB),
    "JobSet.jobset.x-k8s.io": {
        "spec": """replicatedJobs coordinator failurePolicy managedBy network startupPolicy successPolicy suspend
            ttlSecondsAfterFinished volumeClaimPolicies""",
        "spec.replicatedJobs": "name replicas template dependsOn groupName",
        **_under("spec.replicatedJobs.template.spec", _JOB),
    },
    "LeaderWorkerSet.leaderworkerset.x-k8s.io": {
        "spec": "replicas leaderWorkerTemplate networkConfig rolloutStrategy startupPolicy scheduling",
        "spec.leaderWorkerTemplate": """size leaderTemplate workerTemplate restartPolicy subGroupPolicy
            volumeClaimTemplates persistentVolumeClaimRetentionPolicy""",
    },
    "JAXJob.kubeflow.org": _kubeflow("jaxReplicaSpecs"),
    "MPIJob.kubeflow.org": _kubeflow("mpiReplicaSpecs", "launcherCreationPolicy runLauncherAsWorker cleanPodPolicy"),
    "PaddleJob.kubeflow.org": _kubeflow("paddleReplicaSpecs", "elasticPolicy"),
    "PyTorchJob.kubeflow.org": _kubeflow("pytorchReplicaSpecs", "elasticPolicy"),
    "TFJob.kubeflow.org": _kubeflow("tfReplicaSpecs", "successPolicy"),
    "XGBoostJob.kubeflow.org": _kubeflow("xgbReplicaSpecs"),
    "TrainJob.trainer.kubeflow.org": {
        "spec": """runtimeRef trainer initializer annotations labels managedBy suspend activeDeadlineSeconds
            podSpecOverrides podTemplateOverrides runtimePatches""",
        "spec.trainer": "numNodes numProcPerNode resourcesPerNode image command args env",
    },
    "TrainingRuntime.trainer.kubeflow.org": _TRAINING_RUNTIME,
    "ClusterTrainingRuntime.trainer.kubeflow.org": _TRAINING_RUNTIME,
    "RayCluster.ray.io": _RAY_CLUSTER,
    "RayJob.ray.io": _under("spec.rayClusterSpec", _RAY_CLUSTER),
    "RayService.ray.io": _under("spec.rayClusterConfig", _RAY_CLUSTER),
    "SparkApplication.sparkoperator.k8s.io": {
        "spec": """driver executor batchScheduler batchSchedulerOptions dynamicAllocation memoryOverheadFactor mode type
            nodeSelector sparkConf sparkConfigMap sparkUIOptions sparkVersion suspend volumes image""",
        "spec.driver": f"{_SPARK_POD} podName kubernetesMaster serviceAnnotations serviceLabels",
        "spec.executor": f"{_SPARK_POD} instances deleteOnTermination",
        "spec.batchSchedulerOptions": "queue priorityClassName resources",
        "spec.dynamicAllocation": "enabled initialExecutors minExecutors maxExecutors",
    },
}


def check_outline(item: Item, warnings: Warnings) -> None:
    """An API server has dropped such fields from what was dumped."""
    if item.is_dumped or not (outline := OUTLINES.get(item.kind.dotted)):
        return
    for path, names in {**outline, "": f"{_OF_ANY_OBJECT} {outline.get('', 'spec')}"}.items():
        known = names.split()
        for at in _maps(item.fields, path.split(".") if path else ()):
            for key in (key for key in at.data if key not in known):
                if fix := _misplaced(outline, path).get(key) or field_meant(key, known):
                    warnings.add_stray(at, key, fix)


def _misplaced(outline: _Outline, path: str) -> dict[str, str]:
    """The fields that belong further in, each with its fix."""
    inner = [(other, names) for other, names in outline.items() if other and _above(outline, other) == path]
    fixes = {name: f"Put it under {other}." for other, names in inner for name in names.split()}
    if not path:
        return fixes | {"spec": "This kind has its fields beside metadata."}
    return fixes | IN_POD_SPEC if "template" in outline[path].split() else fixes


def _above(outline: _Outline, path: str) -> str:
    """The nearest map around it that is outlined."""
    return max((outer for outer in outline if path.startswith(f"{outer}.")), key=len, default="")


def _maps(at: Fields, path: Sequence[str]) -> Iterator[Fields]:
    """What has the wrong type is left to whoever reads it."""
    if not path:
        yield at
        return
    for key in at.data if path[0] == "*" else path[:1]:
        value = at.data.get(key)
        if isinstance(value, dict):
            yield from _maps(at.section(key), path[1:])
        elif isinstance(value, list) and all(isinstance(one, dict) for one in value):
            for one in at.sections(key):
                yield from _maps(one, path[1:])
