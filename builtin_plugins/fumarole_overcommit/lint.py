from collections.abc import Iterator

from fumarole import Config, Finding, Settings


def without_enqueue(settings: Settings, config: Config) -> Iterator[Finding]:
    if not config.runs("enqueue"):
        message = "overcommit votes only in enqueue, which is not among the actions, so Volcano admits every job"
        yield settings.finding(
            "overcommit-without-enqueue", message, "Put enqueue first in actions, or remove overcommit"
        )
