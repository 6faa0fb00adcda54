"""Describe a cluster in a few lines, schedule it, and assert on the outcome. It works with any test runner."""

from fumarole.testing.cluster import Cluster
from fumarole.testing.contract.suite import assert_contract
from fumarole.testing.outcome import Outcome
from fumarole.testing.random_clusters import random_cluster

__all__ = ["Cluster", "Outcome", "assert_contract", "random_cluster"]
