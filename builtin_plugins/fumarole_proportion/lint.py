from collections.abc import Iterator

from fumarole import Config, Finding, Session, Settings


def ignored_amounts(settings: Settings, config: Config, session: Session) -> Iterator[Finding]:
    # Admission demands a deserved that covers the guarantee, so that much of it says nothing about intent.
    queues = [queue for queue in session.queues if queue.deserved.present() and not queue.guarantee.present()]
    if queues and not any(config.entries("capacity")):
        more = f" and {len(queues) - 1} more" if len(queues) > 1 else ""
        message = f"proportion divides the cluster by weight, so Volcano ignores the deserved of queue {queues[0].name}"
        yield settings.finding(
            "deserved-ignored", message + more, "Use capacity in place of proportion, or set weights"
        )
