import pytest

from fumarole import InputError
from fumarole.testing import Cluster, assert_contract

HOUR = 3600


def submit(cluster, name, user, **options):
    cluster.job(name, labels={"fumarole.io/user": user}, **{"cpu": 8, **options})


def use(cluster, user, span, *plugins, **setup):
    """The user has the whole cluster for that long."""
    name = f"{user}-{cluster.now:.0f}"
    submit(cluster, name, user)
    cluster.run(*plugins, **setup).assert_placed(name)
    cluster.advance(span)
    cluster.finish(name)
    cluster.run(*plugins, **setup)


def first_served(cluster, *plugins, **setup):
    """team-a asks first."""
    submit(cluster, "team-a", "team-a")
    submit(cluster, "team-b", "team-b")
    [job] = cluster.schedule(*plugins, **setup).started
    return job


@pytest.fixture
def cluster():
    cluster = Cluster()
    cluster.node("node", cpu=8)
    return cluster


@pytest.mark.parametrize(
    ("plugins", "served"), [((), "team-a"), (("fairshare",), "team-b")], ids=["stock", "fairshare"]
)
def test_only_fairshare_remembers_who_just_had_the_whole_cluster(cluster, plugins, served):
    use(cluster, "team-a", "10h", *plugins)
    assert first_served(cluster, *plugins) == served


@pytest.mark.parametrize(("half_life", "served"), [("1h", "team-a"), ("168h", "team-b")])
def test_old_usage_fades(cluster, half_life, served):
    arguments = {"fairshare.half-life": half_life}
    use(cluster, "team-a", "10h", "fairshare", arguments=arguments)
    cluster.advance("24h")
    use(cluster, "team-b", "1h", "fairshare", arguments=arguments)
    assert first_served(cluster, "fairshare", arguments=arguments) == served


@pytest.mark.parametrize(("shares", "served"), [(2, "team-b"), (4, "team-a")])
def test_usage_is_weighed_against_shares(cluster, shares, served):
    use(cluster, "team-a", "3h", "fairshare")
    use(cluster, "team-b", "1h", "fairshare")
    assert first_served(cluster, "fairshare", arguments={"fairshare.shares.team-a": shares}) == served


@pytest.mark.parametrize("cycles", [1, 6])
def test_usage_is_the_decayed_dominant_share_however_often_cycles_run(cluster, cycles):
    arguments = {"fairshare.half-life": "1h"}
    submit(cluster, "job", "team-a", cpu=2, memory="16Gi")
    cluster.run("fairshare", arguments=arguments, cycles=1)
    for _ in range(cycles):
        cluster.advance(HOUR / cycles)
        cluster.run("fairshare", arguments=arguments, cycles=1)
    # Half the memory, times the integral of 2^-t over one half-life, which is 1 / (2 ln 2).
    assert cluster.memory["fairshare"].usage == {"team-a": pytest.approx(0.5 * HOUR * 0.7213475)}


def test_a_user_who_has_been_away_for_long_is_forgotten(cluster):
    use(cluster, "team-a", "1h", "fairshare")
    cluster.advance("10000h")
    assert cluster.run("fairshare").memory["fairshare"].usage == {}


def test_room_that_is_only_promised_is_not_charged(cluster):
    cluster.job("old", cpu=8, on="node", terminating=True, namespace="team-b")
    submit(cluster, "new", "team-a")
    outcome = cluster.run("fairshare", cycles=1, actions="allocate")
    assert outcome.pipelined == {"new-0": "node"}
    assert outcome.memory["fairshare"].holding == {"team-b": 1}


def test_the_user_is_a_label_of_the_group_or_its_pods_or_else_the_namespace(cluster):
    cluster.job("a", cpu=1, labels={"team": "group"}, roles={"main": {"labels": {"team": "overruled"}}})
    cluster.job("b", cpu=1, roles={"main": {"labels": {"team": "pod"}}})
    cluster.job("c", cpu=1, namespace="space")
    outcome = cluster.run("fairshare", arguments={"fairshare.user-label": "team"})
    assert set(outcome.memory["fairshare"].holding) == {"group", "pod", "space"}


@pytest.mark.parametrize("arguments", [{"fairshare.half-life": "0s"}, {"fairshare.shares.team-a": 0}])
def test_nothing_is_divided_by_zero(cluster, arguments):
    with pytest.raises(InputError, match="must be > 0"):
        cluster.schedule("fairshare", arguments=arguments)


def test_it_keeps_the_plugin_contract():
    assert_contract("fairshare", labels={"fumarole.io/user": ["team-a", "team-b"]}, clusters=range(10))
