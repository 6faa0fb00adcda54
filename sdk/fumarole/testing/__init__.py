"""Describe a cluster in a few lines, schedule it, and assert on the outcome. It works with any test runner."""

from fumarole.testing.cluster import Cluster
from fumarole.testing.outcome import Outcome

__all__ = ["Cluster", "Outcome"]
