"""Scores nodes by the images that they already hold."""

from collections import Counter

import numpy as np

from fumarole import Floats, Nodes

_LEAST_BYTES = 23 * 2**20
_MOST_BYTES_EACH = 1000 * 2**20


class ImageLocality:
    def __init__(self, cluster: Nodes) -> None:
        self._cluster_size = len(cluster)
        self._holders = Counter(name for node in cluster if node.images for name in node.images)

    def scores(self, images: tuple[str, ...], nodes: Nodes) -> Floats | None:
        tagged = (name if name.rfind(":") > name.rfind("/") else f"{name}:latest" for name in images)
        held = [name for name in tagged if name in self._holders]
        if not held:
            return None
        total = np.zeros(len(nodes))
        for name in held:
            # An image that few nodes hold counts for less, or every pod would crowd onto those.
            sizes = np.array([node.images.get(name, 0) for node in nodes])
            total += np.trunc(sizes * (self._holders[name] / self._cluster_size))
        most = _MOST_BYTES_EACH * len(images)
        counted: Floats = total.clip(_LEAST_BYTES, most) - _LEAST_BYTES
        return 100 * counted // (most - _LEAST_BYTES)
