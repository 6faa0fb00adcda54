"""What the command line checks as it parses, a Python caller must hear of too."""

import math
import threading
from functools import partial

import numpy as np
import pytest

import fumarole
from fumarole import InputError
from tests.explanation.scenes import volcano_job


@pytest.mark.parametrize("minimum", [-1, 1.5, math.nan, "2"])
@pytest.mark.parametrize(
    "call",
    [fumarole.schedule, partial(fumarole.check, config="preset:helm"), partial(fumarole.simulate, generate="jobs=1")],
)
def test_a_default_minimum_that_is_no_number_of_pods_is_refused(call, minimum):
    with pytest.raises(InputError, match=r"default_min_available: .* is not a whole number"):
        call(nodes="1:cpu=1", default_min_available=minimum)


@pytest.mark.parametrize(("minimum", "bound"), [(0, 2), (np.int64(1), 2), (2.0, 2), (math.inf, 0)])
def test_one_that_makes_sense_is_taken_whatever_its_type(minimum, bound):
    job = volcano_job("a", 3, 1)
    job["spec"].pop("minAvailable", None)
    result = fumarole.schedule(job, nodes="1:cpu=2", default_min_available=minimum)
    assert len(result.bindings) == bound


def test_a_search_needs_a_step():
    with pytest.raises(InputError, match="steps: 0 is not a whole number from 1 up"):
        fumarole.plan_room("a", steps=0)


def test_a_request_cannot_be_smaller_than_nothing():
    (stop := threading.Event()).set()
    with pytest.raises(InputError, match="max_request_size: -1 is not"):
        fumarole.serve_extender(["binpack"], listen="127.0.0.1:0", max_request_size=-1, stop=stop)


@pytest.mark.parametrize(("name", "bound"), [("volcano", 1), ("volcano-batch", 0)])
def test_one_scheduler_name_is_not_searched_for_others(cluster, name, bound):
    cluster.node("n")
    cluster.job("a", cpu=1)
    assert len(fumarole.schedule(cluster.manifests, scheduler_names=name).bindings) == bound
