"""Objects that several of these tests need."""

GPU = "nvidia.com/gpu"


def stale(name, cpu, queue="default", **metadata):
    return {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": name, **metadata},
        "spec": {"minMember": 3, "queue": queue, "minResources": {"cpu": cpu}},
        "status": {"phase": "Inqueue"},
    }


def volcano_job(name, replicas, cpu, **spec):
    template = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}], **spec}}
    spec = {"minAvailable": replicas, "tasks": [{"name": "w", "replicas": replicas, "template": template}]}
    return {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": name}, "spec": spec}
