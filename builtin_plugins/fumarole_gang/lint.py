from collections.abc import Iterator

from fumarole import Config, Finding, Session, Settings

_FLAGS = {"preempt": "enablePreemptable", "reclaim": "enableReclaimable"}


def unprotected_gangs(settings: Settings, config: Config, session: Session) -> Iterator[Finding]:
    """The flags are off on purpose in many clusters, so this speaks up only where there is a gang to break."""
    gang = next((job for job in session.jobs if job.min_member > 1), None)
    for action, flag in _FLAGS.items():
        if gang and config.runs(action) and not settings[flag]:
            message = (
                f"with {flag} off, Volcano's {action} may evict part of a gang such as {gang.key}, "
                "whose other pods keep their nodes though they are too few to work"
            )
            fix = "Remove the flag to spare each gang's minimum, or have such jobs restart on the event PodEvicted"
            yield settings.finding("gang-can-be-split", message, fix, key=flag)
