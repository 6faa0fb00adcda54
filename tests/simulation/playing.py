import fumarole


def tiers(*plugins, actions="allocate"):
    entries = [{"name": plugin} if isinstance(plugin, str) else plugin for plugin in plugins]
    return {"actions": actions, "tiers": [{"plugins": entries}]}


def job(name, submit, duration, **columns):
    return {"name": name, "submit": submit, "duration": duration, "cpu": 1, **columns}


def play(*jobs, config=None, manifests=(), nodes="1:cpu=1", period=0, **options):
    return fumarole.simulate(manifests, config or tiers("gang"), trace=jobs, nodes=nodes, period=period, **options)


def times(result):
    return {record.job.removeprefix("default/"): (record.started, record.finished) for record in result.jobs}
