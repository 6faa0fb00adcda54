from fumarole import cached, hookimpl


class AvoidSpot:
    @hookimpl
    @cached(by=lambda task: task.labels.get("tier"), reads="static")
    def predicate_fn(self, shape, node):
        if node.labels.get("spot") == "true" and shape == "prod":
            return "prod pods stay off spot nodes"

    @hookimpl
    @cached(by=lambda task: None, reads="static")
    def node_order_fn(self, shape, node):
        return 0.0 if node.labels.get("spot") == "true" else 100.0

    @hookimpl
    @cached(reads="own")
    def job_order_fn(self, job):
        return len(job.tasks)
