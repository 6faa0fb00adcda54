"""Scores nodes by the images that they already hold."""

from operator import attrgetter

import numpy as np

from fumarole import Floats, Nodes
from fumarole_shared.node_index import among

_LEAST_BYTES = 23 * 2**20
_MOST_BYTES_EACH = 1000 * 2**20


class ImageLocality:
    def __init__(self, cluster: Nodes) -> None:
        self._cluster_size = len(cluster)
        self._holders: dict[str, dict[int, int]] = {}
        """Each image's size, by the row of each node that holds it."""
        for node in filter(attrgetter("images"), cluster):
            for name, size in node.images.items():
                self._holders.setdefault(name, {})[node.row] = size

    def scores(self, images: tuple[str, ...], nodes: Nodes) -> Floats | None:
        tagged = (name if name.rfind(":") > name.rfind("/") else f"{name}:latest" for name in images)
        held = [name for name in tagged if name in self._holders]
        if not held:
            return None
        total = np.zeros(self._cluster_size)
        for name in held:
            sizes = self._holders[name]
            # An image that few nodes hold counts for less, or every pod would crowd onto those.
            total[list(sizes)] += np.trunc(np.fromiter(sizes.values(), float) * (len(sizes) / self._cluster_size))
        most, rows = _MOST_BYTES_EACH * len(images), (total > 0).nonzero()[0]
        total[rows] = np.floor(100 * (total[rows].clip(_LEAST_BYTES, most) - _LEAST_BYTES) / (most - _LEAST_BYTES))
        return among(nodes, total)
