"""Which nodes have a host port taken."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from fumarole import HostPort, Mask, Node, Nodes, NoRoom, Task
from fumarole_shared.refusals import Refusals

_ANY_ADDRESS = "0.0.0.0"


class Ports:
    """The plugin passes on its allocate and deallocate events."""

    def __init__(self, nodes: Nodes) -> None:
        self._size = len(nodes)
        self._users = defaultdict[tuple[int, str], dict[str, Counter[int]]](dict)
        """How many pods use a port and protocol: by address, and then by their node's row."""
        self._pods = defaultdict[HostPort, dict[Task, None]](dict)
        """For a refusal to name them."""
        for node in nodes:
            for task in node.tasks:
                self.shift(task, node, +1)

    def shift(self, task: Task, node: Node, sign: int) -> None:
        for port in task.spec.host_ports:
            users = self._users[port.port, port.protocol].setdefault(port.ip, Counter())
            users[node.row] += sign
            if not users[node.row]:
                del users[node.row]
            if sign > 0:
                self._pods[port][task] = None
            else:
                self._pods[port].pop(task, None)

    def refusals(self, wanted: Iterable[HostPort], nodes: Nodes) -> Refusals:
        for port in wanted:
            users = self._users.get((port.port, port.protocol), {})
            taken = [ip for ip, rows in users.items() if rows and (ip == port.ip or _ANY_ADDRESS in (ip, port.ip))]
            if taken:
                pods = ChainMap(*[self._pods[HostPort(port.port, port.protocol, ip)] for ip in taken])
                text = f"host port {port.port}/{port.protocol} is taken"
                reason = NoRoom(text, code="host-port", cause="constraint", holders=pods)
                yield from ((reason, self._among(users[ip], nodes)) for ip in taken)

    def _among(self, rows: Collection[int], nodes: Nodes) -> Mask:
        """After a placement only that node is asked about, however many have the port."""
        if len(nodes) <= len(rows):
            return np.fromiter(map(rows.__contains__, nodes.rows.tolist()), bool, len(nodes))
        found = np.zeros(self._size, dtype=bool)
        found[list(rows)] = True
        return found[nodes.rows]
