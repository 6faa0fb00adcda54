import pickle

import pytest

from fumarole import Resources

GPU = "nvidia.com/gpu"


def test_amounts_read_in_natural_units_and_raw_ones():
    amounts = Resources({"cpu": "500m", "memory": "1Gi", GPU: 2, "pods": 1})
    assert dict(amounts) == {"cpu": 0.5, "memory": 2**30, GPU: 2, "pods": 1}
    assert amounts.raw == {"cpu": 500, "memory": 2**30, GPU: 2000, "pods": 1}


def test_absent_reads_as_zero_but_can_be_told_from_it():
    amounts = Resources({GPU: 0})
    assert (amounts[GPU], amounts["cpu"]) == (0, 0)
    assert GPU in amounts
    assert "cpu" not in amounts


def test_a_quantity_is_rounded_up_as_kubernetes_does():
    assert Resources({"cpu": "0.0001", "memory": "0.5"}).raw == {"cpu": 1, "memory": 1}


@pytest.mark.parametrize(
    ("asked", "room", "fits"),
    [
        ({"cpu": 1000}, {"cpu": 1000}, True),
        ({"cpu": 1000}, {"cpu": 999.95}, True),
        ({"cpu": 1000}, {"cpu": 999}, False),
        ({GPU: 1000}, {"cpu": 1000}, False),
        ({GPU: 1000}, {GPU: 1000, "memory": -1}, False),
        ({"cpu": 1000}, {"cpu": 1000, GPU: -1000}, True),
        ({"ephemeral-storage": 4e15}, {"ephemeral-storage": 4e15}, True),
    ],
)
def test_fit_is_volcanos(asked, room, fits):
    assert Resources.from_raw(asked).fits_in(Resources.from_raw(room)) is fits


def test_arithmetic_goes_resource_by_resource():
    a, b = Resources({"cpu": 3, GPU: 1}), Resources({"cpu": 1, GPU: 2, "pods": 1})
    assert a + b == Resources.sum([a, b]) == {"cpu": 4, GPU: 3, "pods": 1}
    assert a - b == {"cpu": 2, GPU: -1, "pods": -1}
    assert a.beyond(b) == {"cpu": 2}
    assert a.at_least(b) == {"cpu": 3, GPU: 2, "pods": 1}
    assert a.at_most(Resources({"cpu": 2})) == {"cpu": 2, GPU: 1}
    assert a.share_of(Resources({"cpu": 12, GPU: 2})) == 0.5


def test_equal_amounts_are_one_key_also_after_pickling():
    amounts = Resources({"cpu": 1, "memory": "1Gi"})
    assert {amounts: "found"}[pickle.loads(pickle.dumps(Resources({"memory": "1024Mi", "cpu": "1000m"})))] == "found"


def test_a_share_just_short_of_a_whole_number_does_not_read_as_that_number():
    assert Resources.from_raw({"cpu": 90000 * 0.7}).show("cpu") == "62.999"


def test_quantities_round_trip():
    amounts = Resources({"cpu": "1500m", "memory": "1536Mi", GPU: 8, "ephemeral-storage": "10G"})
    assert amounts.quantities() == {"cpu": "1500m", "memory": "1536Mi", GPU: "8", "ephemeral-storage": "9765625Ki"}
    assert Resources(amounts.quantities()) == amounts
