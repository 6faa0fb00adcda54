import gc

from fumarole.collector import collector_paused
from fumarole.manifests.objects import Item
from fumarole.offline.scenario import load_scenario


def test_the_documents_are_freed_once_they_are_loaded_without_the_collector(cluster):
    """A cycle among the loader's objects would keep the whole input in memory for as long as a command runs."""

    def items():
        return sum(type(one) is Item for one in gc.get_objects())

    cluster.nodes(2)
    cluster.job("a", pods=2, cpu=1)
    with collector_paused():
        before = items()
        scenario = load_scenario(cluster.manifests, None)

        assert (len(scenario.snapshot.pods), items()) == (2, before)
