"""The three scorers that look at how full a node is. Like kube-scheduler's, they round down at every step."""

from math import floor, sqrt

import numpy as np

from fumarole import Floats, Ledger, Nodes, Resources

_GPU = "nvidia.com/gpu"
_BASIC = ("cpu", "memory")
_ALL = (*_BASIC, _GPU)


def least_or_most(nominal: Resources, node: Ledger, *, least: bool) -> int:
    asked, held, allocatable = nominal.raw, node.nominal.raw, node.allocatable.raw
    total = count = 0
    for name in _BASIC:
        if room := allocatable[name]:
            used = held[name] + asked[name]
            if used > room:
                used = room
            total += floor((room - used if least else used) * 100 / room)
            count += 1
    return total // count if count else 0


def balanced(request: Resources, node: Ledger) -> int:
    asked, held, allocatable = request.raw, node.requested.raw, node.allocatable.raw
    if not (asked["cpu"] or asked["memory"] or asked[_GPU]):
        return 0
    fractions = []
    for name in _ALL if asked.get(_GPU) else _BASIC:
        if room := allocatable[name]:
            fraction = (held[name] + asked[name]) / room
            fractions.append(fraction if fraction < 1.0 else 1.0)
    match fractions:
        case [a, b]:
            return int((1 - abs((a - b) / 2)) * 100)
        case [a, b, c]:
            mean = (a + b + c) / 3
            a, b, c = a - mean, b - mean, c - mean
            return int((1 - sqrt((a * a + b * b + c * c) / 3)) * 100)
    return 100


# The batch forms are for nodes that all have some cpu and memory.
# NumPy takes longer to convert a Python number than to multiply hundreds, so the constants are arrays already.
_HALF: Floats = np.array(0.5)
_ONE: Floats = np.array(1.0)
_THREE: Floats = np.array(3.0)
_HUNDRED: Floats = np.array(100.0)


def batch_least_or_most(nominal: Resources, nodes: Nodes, *, least: bool) -> Floats:
    allocatable, held = nodes.allocatable.raw, nodes.nominal.raw

    def percent(name: str) -> Floats:
        room = allocatable[name]
        used = np.minimum(held[name] + nominal.raw[name], room)
        return np.floor((room - used if least else used) * _HUNDRED / room)

    return np.floor((percent("cpu") + percent("memory")) * _HALF)


def batch_balanced(request: Resources, nodes: Nodes) -> Floats:
    asked, held, allocatable = request.raw, nodes.requested.raw, nodes.allocatable.raw
    if not (asked["cpu"] or asked["memory"] or asked[_GPU]):
        return np.zeros(len(nodes))
    a = np.minimum((held["cpu"] + asked["cpu"]) / allocatable["cpu"], _ONE)
    b = np.minimum((held["memory"] + asked["memory"]) / allocatable["memory"], _ONE)
    deviation: Floats = np.abs((a - b) * _HALF)
    if asked[_GPU]:
        gpus = allocatable[_GPU]
        c = np.minimum((held[_GPU] + asked[_GPU]) / np.maximum(gpus, _ONE), _ONE)
        mean = (a + b + c) / _THREE
        a, b, c = a - mean, b - mean, c - mean
        deviation = np.where(gpus, np.sqrt((a * a + b * b + c * c) / _THREE), deviation)
    return np.floor((_ONE - deviation) * _HUNDRED)
