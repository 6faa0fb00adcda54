"""`512m` where `512Mi` was meant."""

import pytest

import fumarole
from tests.lint.fixes.parts import asking, task, volcano_job
from tests.lint.helpers import config
from tests.lint.scenes import text_of
from tests.manifests.builders import manifest, pod, pod_group

SLIP = {"memory": "512m"}
QUEUE = "scheduling.volcano.sh/v1beta1", "Queue", "q"


def slips(tmp_path, *manifests):
    """Each finding, with the line that it points at."""
    (file := tmp_path / "cluster.yaml").write_text(text_of(list(manifests)))
    found = [one for one in fumarole.check(file, config(["predicates"])) if one.code == "millibytes"]
    assert {one.file for one in found} <= {str(file)}
    return [(one, file.read_text().splitlines()[one.line - 1]) for one in found]


@pytest.mark.parametrize(
    ("written", "field"),
    [
        (asking({"requests": SLIP}), "spec.containers[0].resources.requests.memory"),
        (asking({"limits": {"ephemeral-storage": "512m"}}), "limits.ephemeral-storage"),
        (asking({"limits": {"hugepages-2Mi": "512m"}}), "limits.hugepages-2Mi"),
        (pod(overhead=SLIP), "spec.overhead.memory"),
        (volcano_job(task(limits=SLIP)), "spec.tasks[0].template.spec.containers[0].resources.limits.memory"),
        (pod_group("g", minResources=SLIP), "spec.minResources.memory"),
        (manifest("v1", "Node", "n", status={"allocatable": SLIP}), "status.allocatable.memory"),
        (manifest(*QUEUE, capability=SLIP), "spec.capability.memory"),
        (manifest(*QUEUE, guarantee={"resource": SLIP}), "spec.guarantee.resource.memory"),
        (manifest("v1", "ResourceQuota", "r", hard={"limits.memory": "512m"}), "spec.hard.limits.memory"),
        (manifest("v1", "LimitRange", "l", limits=[{"type": "Container", "max": SLIP}]), "limits[0].max.memory"),
    ],
    ids=lambda value: value if isinstance(value, str) else value["kind"],
)
def test_a_size_in_millibytes_is_found_at_its_line(written, field, tmp_path):
    [(finding, line)] = slips(tmp_path, written)

    assert finding.message.endswith(f"{field}: m stands for thousandths, so 512m is 0.512 bytes")
    assert (finding.fix, line.endswith(": 512m")) == ("Set it to 512Mi", True)


@pytest.mark.parametrize(
    "written",
    [
        asking({"requests": {"cpu": "512m", "memory": "512M", "ephemeral-storage": "0m"}}),
        asking({"requests": {"memory": "107374182400m"}}),
        manifest("flink.apache.org/v1beta1", "FlinkDeployment", "f", jobManager={"resource": SLIP}),
        manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication", "s", driver=SLIP, executor=SLIP),
    ],
    ids=["other-units", "as-the-server-writes-a-fraction", "flink", "spark"],
)
def test_what_means_what_it_says_is_no_slip(written, tmp_path):
    assert slips(tmp_path, written) == []
