"""Costly answers: each is worked out once for all who ask, in turn, and off the event loop."""

import asyncio
import gzip
import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fumarole.errors import PluginError
from fumarole.findings import InputError
from fumarole.kube.logbook import Logbook
from fumarole.watching.generation import Generation
from fumarole.watching.pace import Pace
from fumarole.worker import Worker

MOST_WAITING = 32
_MOST_KEPT, _MOST_BYTES_KEPT = 256, 32 * 2**20
_SHARE_OF_ONE_QUESTION = 0.2
"""However often it is asked and however fast the cluster changes. In between, the last answer is given."""

Question = Callable[[Generation], dict[str, object]]


class Reply(NamedTuple):
    status: int
    gzipped: bytes
    """JSON."""
    generation: int
    pace: Pace


class TooBusy(Exception):
    pass


class Desk:
    """One thread. Its queue and its cache hold no generation, and are bounded."""

    def __init__(self, name: str, latest: Callable[[], Generation], logbook: Logbook) -> None:
        self._worker, self._latest, self._logbook = Worker(name), latest, logbook
        self._under_way: dict[str, asyncio.Future[Reply]] = {}
        self._kept: dict[str, Reply] = {}
        """The one that was asked for last comes last."""

    async def ask(self, key: str, question: Question) -> Reply:
        """Equal keys stand for the same question. Raises TooBusy."""
        kept = self._kept.pop(key, None)
        if kept and (kept.generation == self._latest().number or not kept.pace.is_due):
            self._kept[key] = kept
            return kept
        if key not in self._under_way:
            if len(self._under_way) >= MOST_WAITING:
                raise TooBusy
            self._under_way[key] = self._worker.run(partial(self._work_out, question))
            self._under_way[key].add_done_callback(lambda done: self._keep(key, done))
        return await asyncio.shield(self._under_way[key])

    def close(self) -> None:
        for answer in list(self._under_way.values()):
            answer.cancel()
        self._worker.end()

    def _keep(self, key: str, done: asyncio.Future[Reply]) -> None:
        del self._under_way[key]
        if not done.cancelled():
            self._kept[key] = done.result()
        while len(self._kept) > _MOST_KEPT or sum(len(one.gzipped) for one in self._kept.values()) > _MOST_BYTES_KEPT:
            del self._kept[next(iter(self._kept))]

    def _work_out(self, question: Question) -> Reply:
        generation, pace = self._latest(), Pace(_SHARE_OF_ONE_QUESTION)
        with pace:
            try:
                status, text = 200, _written(question(generation), generation)
            except Exception as error:
                is_unknown = isinstance(error, InputError) and error.findings[0].code.endswith("-name")
                if not is_unknown:
                    is_expected = isinstance(error, InputError | PluginError)
                    self._logbook.log.error("no answer", error=str(error), exc_info=not is_expected)
                status, text = 404 if is_unknown else 500, _written({"error": str(error)}, generation)
            return Reply(status, gzip.compress(text.encode(), compresslevel=3), generation.number, pace)


def _written(answer: dict[str, object], generation: Generation) -> str:
    dated = answer | {"generation": generation.number, "time": generation.picture.time}
    return json.dumps(dated, separators=(",", ":"), allow_nan=False)
