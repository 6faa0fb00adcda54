"""Requests as Volcano writes them, cut down to what we read. test_stock.py holds them against the real thing."""

PENDING, ALLOCATED, PIPELINED, BINDING, RUNNING, RELEASING = 1, 2, 4, 8, 32, 64
_CREATED = "2026-01-01T00:00:00Z"


def task(name, job, *, status=PENDING, on="", cpu=1, priority=0, **labels):
    metadata = {"name": name, "namespace": "default", "uid": f"uid-{name}", "creationTimestamp": _CREATED}
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": str(cpu)}}}
    return {
        "UID": metadata["uid"],
        "Job": job and f"default/{job}",
        "Name": name,
        "Namespace": "default",
        "NodeName": on,
        "Status": status,
        "Priority": priority,
        "Pod": {
            "metadata": metadata | ({"labels": labels} if labels else {}),
            "spec": {"containers": [container], "priority": priority},
            "status": {"phase": "Running" if status in (RUNNING, RELEASING) else "Pending"},
        },
    }


def node(name, *tasks, cpu=4, **labels):
    return {
        "Name": name,
        "Node": {
            "metadata": {"name": name} | ({"labels": labels} if labels else {}),
            "status": {"allocatable": {"cpu": str(cpu), "pods": "110"}},
        },
        "Tasks": {f"default/{one['Name']}": one for one in tasks},
    }


def job(name, *tasks, queue="default", phase="Inqueue", priority=0):
    return {
        "UID": f"default/{name}",
        "Name": name,
        "Priority": priority,
        "Tasks": {one["UID"]: one for one in tasks},
        "PodGroup": {
            "metadata": {"name": name, "namespace": "default", "creationTimestamp": _CREATED},
            "spec": {"minMember": 1, "queue": queue, "minResources": {"cpu": "1"}},
            "status": {"phase": phase},
        },
    }


def queue(name):
    return {
        "Name": name,
        "Queue": {
            "metadata": {"name": name, "creationTimestamp": _CREATED},
            "spec": {"weight": 1},
            "status": {"state": "Open"},
        },
    }


def session(nodes, jobs, queues=("default",)):
    return {
        "Jobs": {one["UID"]: one for one in jobs},
        "Nodes": {one["Name"]: one for one in nodes},
        "Queues": {name: queue(name) for name in queues},
    }


def requests(a_task, a_node, a_job, victim):
    """One request for each call within a session."""
    eviction = {"evictor": a_task, "evictees": [victim]}
    placed = a_task | {"Status": ALLOCATED, "NodeName": a_node["Name"]}
    return {
        "predicate": {"task": a_task, "node": a_node},
        "prioritize": {"task": a_task, "nodes": [a_node]},
        "preemptable": eviction,
        "reclaimable": eviction,
        "queueOverused": {"queue": queue("default")},
        "jobEnqueueable": {"job": a_job},
        "jobReady": {"job": a_job},
        "allocateFunc": {"task": placed},
        "deallocateFunc": {"task": placed | {"Status": PENDING}},
    }
