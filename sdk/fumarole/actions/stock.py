"""What a domain has to offer to one claimant after another, at a cost that goes by what they take."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, islice

from fumarole import Job, Nodes, Queue, Resources, Task
from fumarole.actions.bundles import Bundle, bundles_of

InOrder = Callable[[list[Bundle]], list[Bundle]]
Served = tuple[Job, list[Task]]
"""A claimant that has got its room, and its victims."""
_MOST_RANKINGS = 8


class Stock:
    """The room on some nodes, and the bundles of the candidates there. Only a job that loses a pod is bundled anew."""

    def __init__(self, nodes: Nodes, candidates: Iterable[Task], served: Sequence[Served]) -> None:
        """`served` is the action's own list, which grows."""
        self._nodes, self._served, self._seen = set(nodes), served, len(served)
        self.room = Resources.sum(amount for node in nodes for amount in (node.idle, node.releasing))
        by_job: dict[Job | None, list[Task]] = {}
        for task in candidates:
            by_job.setdefault(task.job, []).append(task)
        self._bundles = {job: list(bundles_of(job, tasks)) for job, tasks in by_job.items() if job}
        self._rankings: dict[Hashable, _Ranking] = {}

    def catch_up(self) -> None:
        news, self._seen = self._served[self._seen :], len(self._served)
        gone = {victim: None for _, victims in news for victim in victims}
        losers = {victim.job for victim in gone if victim.job} & self._bundles.keys()
        self.room = Resources.sum([self.room, *(victim.request for victim in gone if victim.node in self._nodes)])
        for job in losers:
            left = [task for bundle in self._bundles[job] for task in bundle.tasks if task not in gone]
            self._bundles[job] = list(bundles_of(job, left))
        for job in losers | ({claimant for claimant, _ in news} & self._bundles.keys()):
            for ranking in self._rankings.values():
                ranking.replace(job, self._bundles[job])

    def all(self) -> list[Bundle]:
        return [bundle for bundles in self._bundles.values() for bundle in bundles]

    def first(self, count: int, in_order: InOrder, basis: Hashable) -> list[Bundle]:
        """About that many from the start of `in_order(self.all())`; none if there are few in all.

        For one `basis`, the bundles of a queue's unchanged jobs must keep their order among themselves.
        """
        if len(self._bundles) <= count:
            return []
        ranking = self._rankings.get(basis)
        if ranking is None or ranking.is_worn:
            if len(self._rankings) >= _MOST_RANKINGS:
                self._rankings.clear()
            ranking = self._rankings[basis] = _Ranking(in_order(self.all()))
        return ranking.first(count, in_order)


class _Ranking:
    """An earlier order of all bundles, and beside it those of the jobs that have changed since."""

    def __init__(self, bundles: list[Bundle]) -> None:
        self._size = len(bundles)
        self._by_queue: dict[Queue, deque[Bundle]] = {}
        for bundle in bundles:
            self._by_queue.setdefault(bundle.job.queue, deque()).append(bundle)
        self._changed: set[Job] = set()
        self._unranked: dict[Job, list[Bundle]] = {}

    @property
    def is_worn(self) -> bool:
        """Sorting the unranked again for each claimant has come to cost more than ranking all once."""
        return len(self._unranked) ** 2 > 4 * self._size

    def replace(self, job: Job, bundles: list[Bundle]) -> None:
        self._changed.add(job)
        self._unranked.pop(job, None)
        if bundles:
            self._unranked[job] = bundles

    def first(self, count: int, in_order: InOrder) -> list[Bundle]:
        contenders, last_known = list(chain(*self._unranked.values())), set()
        for ranked in self._by_queue.values():
            while ranked and ranked[0].job in self._changed:
                ranked.popleft()
            some = list(islice((bundle for bundle in ranked if bundle.job not in self._changed), count))
            contenders += some
            last_known.update(some[count - 1 :])
        ordered = in_order(contenders)
        return next((ordered[:at] for at, bundle in enumerate(ordered, 1) if bundle in last_known), ordered)
