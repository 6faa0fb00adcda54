"""All that asks the plugins."""

from fumarole.engine.ordering import Orders
from fumarole.engine.placement.placer import Placer
from fumarole.engine.switchboard import Switchboard
from fumarole.engine.tiers import Tiers
from fumarole.engine.working_copy import WorkingCopy


class Panel:
    """Plugins are built anew for each cycle, but this is not, for as long as the same hooks are active."""

    def __init__(self, switchboard: Switchboard) -> None:
        self.switchboard = switchboard
        self.tiers = Tiers(switchboard)
        self.orders = Orders(self.tiers)
        self._placer: Placer | None = None

    def placer(self, cluster: WorkingCopy, *, caching: bool) -> Placer:
        """A node that comes, goes or is edited makes a new table, and nothing that was known holds for that."""
        if self._placer and self._placer.table is cluster.table:
            self._placer.start_cycle()
        else:
            hooks = self.switchboard
            self._placer = Placer(
                cluster, hooks["predicate_fn"], hooks["node_order_fn"], hooks["best_node_fn"], caching
            )
        return self._placer
