import pytest

from tests.planning.moving import owned
from tests.without_packs import without_packs  # noqa: F401


@pytest.fixture
def pools(cluster):
    cluster.nodes(2, "h100", cpu=190, gpu=8, labels={"pool": "h100"})
    cluster.nodes(3, "a100", cpu=94, gpu=8, labels={"pool": "a100"})
    h100 = {"nodeSelector": {"pool": "h100"}}
    cluster.job("nb-1", cpu=20, gpu=1, on="h100-1", spec=h100)
    cluster.job("nb-2", cpu=20, gpu=1, on="h100-2", spec=h100)
    cluster.job("other-pool", gpu=4, on="a100-1")
    cluster.job("big", cpu=160, gpu=8, spec=h100)
    return owned(cluster)
