"""`--apply FILE@TIME` and `--delete KIND/NAME@TIME`, as they were written."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from fumarole.config.discovery import configs_in
from fumarole.documents import Located
from fumarole.findings import InputError, bad_option
from fumarole.manifests.objects import items_of
from fumarole.model.kinds import QUEUE
from fumarole.model.units import format_duration
from fumarole.offline.scenario import Sources, read_sources
from fumarole.simulation.values import seconds, split_at_time

Applied = str | tuple[Sources, str | float]
Deleted = str | tuple[str, str | float]


@attrs.frozen
class ApplyOrder:
    time: float
    option: str
    documents: Sequence[Located]


@attrs.frozen
class DeleteOrder:
    time: float
    option: str
    kind: str
    namespace: str | None
    name: str


Order = ApplyOrder | DeleteOrder


def read_orders(apply: Applied | Sequence[Applied], delete: Deleted | Sequence[Deleted]) -> list[Order]:
    """In order of time. At one time deletions come first, so that the two together replace an object."""
    deletions = [_deletion(*one) for one in _timed("--delete", delete, "Deployment/serving/chat@1h")]
    applications = [_application(*one) for one in _timed("--apply", apply, "queue.yaml@1h")]
    orders: list[Order] = [*deletions, *applications]
    return sorted(orders, key=lambda order: order.time)


def coming_queues(orders: Iterable[Order]) -> set[str]:
    """Those that are applied before anything else is done to them."""
    is_coming: dict[str, bool] = {}
    for order in orders:
        if isinstance(order, ApplyOrder):
            is_coming = {item.name: True for item in items_of(order.documents) if item.kind == QUEUE} | is_coming
        elif is_kind(order.kind, QUEUE.dotted):
            is_coming.setdefault(order.name, False)
    return {name for name, comes in is_coming.items() if comes}


def is_kind(written: str, dotted: str) -> bool:
    return written.lower() in (dotted.lower(), dotted.lower().partition(".")[0])


def _timed(flag: str, given: Any, example: str) -> Iterator[tuple[float, str, Any]]:
    for one in [given] if isinstance(given, str | os.PathLike | Mapping) or _is_pair(given) else given:
        if isinstance(one, str | os.PathLike):
            one = split_at_time(flag, os.fspath(one), example)
        if not (isinstance(one, tuple | list) and len(one) == 2 and isinstance(one[1], str | int | float)):
            raise bad_option(
                f"{flag}: each change needs a time", f"Give text such as {example}, or a pair (what, time)"
            )
        what, time = one[0], seconds(flag, one[1])
        is_name = isinstance(what, str | os.PathLike) and "\n" not in os.fspath(what)
        yield time, f"{flag} {what if is_name else '<manifests>'}@{format_duration(time)}", what


def _is_pair(given: object) -> bool:
    if not (isinstance(given, tuple) and len(given) == 2):
        return False
    return isinstance(given[1], int | float) or (isinstance(given[1], str) and _is_time(given[1]))


def _is_time(text: str) -> bool:
    try:
        seconds("", text)
    except InputError:
        return False
    return True


def _application(time: float, option: str, sources: Sources) -> ApplyOrder:
    documents = read_sources(sources)
    if configs := [config for document in documents for config in configs_in(document)]:
        fix = "Give it with -c. In Python, Simulator.fork takes another one"
        raise configs[0].error("bad-option", f"{option}: a scheduler configuration cannot change during a run", fix)
    return ApplyOrder(time, option, documents)


def _deletion(time: float, option: str, written: object) -> DeleteOrder:
    parts = str(written).split("/")
    if len(parts) not in (2, 3) or not all(parts):
        raise bad_option(
            f"{option}: expected KIND/NAME or KIND/NAMESPACE/NAME", "Write it like Deployment/serving/chat@1h"
        )
    return DeleteOrder(time, option, parts[0], parts[1] if len(parts) == 3 else None, parts[-1])
