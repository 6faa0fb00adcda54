"""The queues above a queue."""

from fumarole import Queue, Session


def ancestors(queue: Queue, session: Session) -> list[Queue]:
    """Its parent first. The list ends at root, or short of it where a parent is missing or the parents form a ring."""
    line = [queue]
    while (parent := session.queues.get(line[-1].parent or "")) and parent not in line:
        line.append(parent)
    return line[1:]
