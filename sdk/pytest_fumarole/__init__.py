"""Fumarole's pytest plugin. It stands outside the SDK, so that a test run that does not use it imports nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from fumarole.testing import Cluster


@pytest.fixture
def cluster() -> Cluster:
    """An empty `fumarole.testing.Cluster`."""
    from fumarole.testing import Cluster

    return Cluster()
