"""The tiers, the orders and the placer: all that asks the plugins, and may outlast a cycle."""

from operator import itemgetter

from fumarole.engine.ordering import Orders
from fumarole.engine.placement.placer import Placer
from fumarole.engine.switchboard import Switchboard
from fumarole.engine.tiers import Tiers
from fumarole.engine.working_copy import WorkingCopy

_ABOUT_NODES = itemgetter("predicate_fn", "node_order_fn", "best_node_fn")


class Panel:
    """Plugins are built anew for each cycle, but this is not, for as long as the same hooks are active."""

    def __init__(self, switchboard: Switchboard) -> None:
        self.switchboard = switchboard
        self.tiers = Tiers(switchboard)
        self.orders = Orders(self.tiers)
        self._placer: Placer | None = None
        self._cuts = 0

    def placer(self, cluster: WorkingCopy, *, caching: bool) -> Placer:
        """A node that comes, goes or is edited makes a new table, and nothing that was known holds for that."""
        if self._placer and self._placer.table is cluster.table and self._cuts == cluster.table.cuts:
            self._placer.start_cycle()
        else:
            checks, scores, pickers = _ABOUT_NODES(self.switchboard)
            self._placer, self._cuts = Placer(cluster, checks, scores, pickers, caching), cluster.table.cuts
        return self._placer
