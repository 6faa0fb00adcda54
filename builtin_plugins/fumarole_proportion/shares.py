"""Divides the cluster among queues by weight."""

from collections.abc import Mapping

from fumarole import Queue, Resources


def divide(
    total: Resources, caps: Mapping[Queue, Resources], requests: Mapping[str, Resources]
) -> dict[Queue, Resources]:
    """Hand out what remains by weight, round after round, until no queue can take more."""
    deserved = dict.fromkeys(caps, Resources())
    unsettled, remaining = list(caps), total
    while weights := sum(queue.weight for queue in unsettled):
        changes = []
        for queue in unsettled.copy():
            before, request = deserved[queue], requests[queue.name]
            # Dividing first rounds as Volcano does, which can cost a queue its last pod.
            offered = before + remaining * (queue.weight / weights)
            taken = {
                name: min(amount, caps[queue].raw[name], request.raw[name]) for name, amount in offered.raw.items()
            }
            deserved[queue] = Resources.from_raw(taken).at_least(queue.guarantee)
            changes.append(deserved[queue] - before)
            if request.fits_in(deserved[queue]) or not any(changes[-1].raw.values()):
                unsettled.remove(queue)
        left = remaining.beyond(Resources.sum(changes))
        if not left.present() or left == remaining:
            break
        remaining = left
    return deserved
