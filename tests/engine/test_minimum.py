import random
from collections import Counter
from itertools import combinations

import pytest

from fumarole import Resources
from fumarole.engine.minimum import Minimum
from fumarole.model.pod_spec import PodSpec
from fumarole.model.state import Job, Task


@pytest.mark.parametrize("seed", range(40))
def test_the_fewest_pods_of_a_spec_are_those_that_no_choice_can_do_without(seed):
    chance = random.Random(seed)
    specs = [PodSpec(Resources({"cpu": cpu})) for cpu in (1, 2, 3)]
    tasks = [Task(f"p{at}", "default", spec=chance.choice(specs), role=chance.choice("ab")) for at in range(7)]
    by_role = Counter({role: chance.randint(0, count) for role, count in Counter(one.role for one in tasks).items()})
    missing = chance.randint(by_role.total(), len(tasks))
    choices = [some for some in combinations(tasks, missing) if Counter(one.role for one in some) >= by_role]

    fewest = Minimum(Job("gang", "default", "default"), tasks, missing, by_role).fewest()

    assert [fewest[spec] for spec in specs] == [
        min(sum(one.spec is spec for one in some) for some in choices) for spec in specs
    ]
