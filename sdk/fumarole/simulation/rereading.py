"""Works out before the run what each `--apply` and `--delete` changes, by reading the input again with it on top."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import attrs

from fumarole.documents import Located
from fumarole.findings import Finding, bad_option, did_you_mean
from fumarole.manifests.admission.pods import KINDS as OF_ADMISSION
from fumarole.manifests.amendments import patched_node
from fumarole.manifests.objects import Deletion, Item, items_of
from fumarole.manifests.owners import Identity, Owners, deployment_of, owners_in
from fumarole.manifests.reader import GROUP_NAME
from fumarole.model.kinds import CLAIM_TEMPLATE, NODE, PRIORITY_CLASS, QUEUE, STORAGE_CLASS, AnyKind, Manifest, dig
from fumarole.model.snapshot import Pod, QueueSpec, Snapshot, StaticNode
from fumarole.simulation.orders import ApplyOrder, DeleteOrder, Order, is_kind
from fumarole.simulation.revisions import BOUND_IN_THE_RUN, Revision, every_pod, revision
from fumarole.wording import listed

Load = Callable[[Sequence[Located | Deletion], Collection[AnyKind]], tuple[Snapshot, list[Finding]]]
_READ_BY_CONTROLLERS = (*BOUND_IN_THE_RUN, STORAGE_CLASS, CLAIM_TEMPLATE, PRIORITY_CLASS, *OF_ADMISSION)


class Rereading:
    """The input as it stands at some time of the run."""

    def __init__(self, documents: Sequence[Located], start: Snapshot, kinds: Collection[AnyKind], load: Load) -> None:
        """`start` is the cluster at time 0, and `kinds` are those that plugins read."""
        self._documents: list[Located | Deletion] = [*documents]
        self._kinds, self._load, self._known = kinds, load, set[object]()
        self.findings: list[Finding] = []
        self._read()
        self._documents += [Deletion(*item[:3]) for item in self._left_out(start)]
        written = {item.name for item in self._items if item.kind == QUEUE} | {"root"}
        self._documents += [_made_up(_queue_manifest(queue)) for queue in start.queues if queue.name not in written]
        in_documents = every_pod(self.snapshot)
        self._copied_daemons = [pod for pod in start.pods if pod.key not in in_documents]
        self.add_nodes(start.nodes)
        self.findings.clear()

    def add_nodes(self, nodes: Iterable[StaticNode]) -> None:
        """Those that come from an option, so that they too can be edited and deleted."""
        written = {node.name for node in self.snapshot.nodes}
        self._documents += [_made_up(_node_manifest(node)) for node in nodes if node.name not in written]
        self._read()

    def follow(self, order: Order) -> Revision:
        """Raises InputError for an order that is faulty, or would change nothing."""
        before, applied, copies = self.snapshot, list[Item](), list[Pod]()
        if isinstance(order, ApplyOrder):
            applied = touched = items_of(order.documents, self._kinds)
            self._documents += [*order.documents, *self._whole_nodes(applied)]
        else:
            touched = self._with_dependants([named := self._named(order)])
            copies = [pod for pod in self._copied_daemons if pod.owner and (pod.namespace, *pod.owner) == named]
            self._documents += [Deletion(*item[:3]) for item in touched]
        self._read()
        made = revision(order.time, order.option, before, self.snapshot, applied, set(map(_identity, touched)))
        made = attrs.evolve(made, gone_pods=[*made.gone_pods, *copies])
        read = {*_READ_BY_CONTROLLERS, *(kind.bare for kind in self._kinds)}
        if not any([made.nodes, made.queues, made.groups, made.gone_pods, made.new_pods]) and not any(
            kind in read for kind, _ in made.objects
        ):
            problem, fix = self._why_idle(made, touched)
            raise bad_option(f"{order.option}: {problem}", fix)
        return made

    def _read(self) -> None:
        self.snapshot, findings = self._load(self._documents, self._kinds)
        self._items = items_of(self._documents, self._kinds, self.snapshot.now)
        for finding in findings:
            # The count of those like it may change from one reading to the next.
            which = (finding.code, finding.file, finding.line) if finding.line else finding
            if finding.code != "duplicate-object" and which not in self._known:
                self._known.add(which)
                self.findings.append(finding)

    def _left_out(self, start: Snapshot) -> list[Item]:
        """The objects behind the jobs that were dropped, and behind what went with a shrunk cluster."""
        owners, staying = Owners(self.snapshot), every_pod(start)
        gone, needed = set[Identity](), set[Identity]()
        for key, pod in every_pod(self.snapshot).items():
            (needed if key in staying else gone).update([(pod.namespace, "Pod", pod.name), *owners.of(pod)])
        for identities, snapshot in ((gone, self.snapshot), (needed, start)):
            identities |= {("", "Node", node.name) for node in snapshot.nodes}
            identities |= {(group.namespace, "PodGroup", group.name) for group in snapshot.groups}
        return self._with_dependants(gone - needed)

    def _whole_nodes(self, applied: Sequence[Item]) -> Iterator[Located]:
        earlier = {item.name: item.fields.data for item in self._items if item.kind == NODE}
        for item in applied:
            if item.kind == NODE and (patched := patched_node(item.fields, earlier.get(item.name), earlier)):
                yield item.fields._origin().holding(patched)

    def _named(self, order: DeleteOrder) -> Identity:
        """A dump may know a workload only as the owner of its pods."""
        known = {(item.namespace, item.kind.dotted, item.name): _identity(item) for item in self._items}
        held = set(known.values())
        known |= {owner: owner for item in self._items for owner in _owners(item) if owner not in held}
        of_kind = [key for key in known if is_kind(order.kind, key[1])]
        namespaces = ("", "default") if order.namespace is None else (order.namespace,)
        found = [key for key in of_kind if key[0] in namespaces and key[2] == order.name]
        if is_kind(order.kind, QUEUE.dotted) and order.name in ("default", "root"):
            raise bad_option(f"{order.option}: Volcano does not let the queue {order.name} be deleted")
        if len(found) > 1:
            raise bad_option(
                f"{order.option}: this names both {listed(key[1] for key in found)}", "Write the one you mean"
            )
        if not found:
            names = {key: "/".join(filter(None, (key[1].partition(".")[0], key[0], key[2]))) for key in known}
            written = "/".join(filter(None, (order.kind, order.namespace, order.name)))
            elsewhere = next(
                (f"Did you mean {names[key]!r}?" for key in (*of_kind, *known) if key[2] == order.name), None
            )
            fix = elsewhere or did_you_mean(written, map(names.__getitem__, of_kind or known))
            raise bad_option(f"{order.option}: the input has no such object, or it has gone by then", fix)
        return known[found[0]]

    def _with_dependants(self, identities: Iterable[Identity]) -> list[Item]:
        dependants: dict[Identity, list[Identity]] = defaultdict(list)
        for item in self._items:
            for owner in (*_owners(item), ("", "Namespace", item.namespace)):
                dependants[owner].append(_identity(item))
        due = list(identities)
        doomed = set(due)
        while due:
            for dependant in set(dependants[due.pop()]) - doomed:
                doomed.add(dependant)
                due.append(dependant)
        return [item for item in self._items if _identity(item) in doomed]

    def _why_idle(self, made: Revision, touched: Sequence[Item]) -> tuple[str, str]:
        with_pods = {owner for item in self._items if item.kind.name == "Pod" for owner in _owners(item)}
        if made.objects and (workload := next((item for item in touched if _identity(item) in with_pods), None)):
            name = f"{workload.kind.name}/{workload.namespace}/{workload.name}"
            return f"it has no effect, since the input has the pods of {name}", "To replace them, --delete it then too"
        if made.objects:
            kinds = listed(kind.name for kind, _ in made.objects)
            warned = f" ({self.findings[-1]})" if self.findings else ""
            return f"it has no effect, since no pod comes or goes, and no configured plugin reads {kinds}{warned}", ""
        return "it has no effect, since the cluster is like that already" if touched else "it holds no object", ""


def _identity(item: Item) -> Identity:
    return item.namespace, item.kind.name, item.name


def _owners(item: Item) -> Iterator[Identity]:
    """Those with which it goes."""
    metadata = item.fields.data.get("metadata")
    labels = labels if isinstance(labels := dig(metadata, "labels"), dict) else {}
    owners = list(owners_in(item.fields.data))
    owners += filter(None, [deployment_of(owner, labels) for owner in [(item.kind.name, item.name), *owners]])
    if item.kind.name == "Pod" and (group := dig(metadata, "annotations", GROUP_NAME)):
        owners.append(("PodGroup", str(group)))
    return ((item.namespace, *owner) for owner in owners)


def _made_up(manifest: Manifest) -> Located:
    return Located.of(manifest, "<options>")


def _queue_manifest(queue: QueueSpec) -> Manifest:
    """Of one that a trace implies, which has no more than a weight."""
    spec = {} if queue.weight == 1 else {"weight": queue.weight}
    return {"apiVersion": QUEUE.api_version, "kind": QUEUE.name, "metadata": {"name": queue.name}, "spec": spec}


def _node_manifest(node: StaticNode) -> Manifest:
    return {
        "apiVersion": NODE.api_version,
        "kind": NODE.name,
        "metadata": {"name": node.name, "labels": dict(node.labels), "annotations": dict(node.annotations)},
        "spec": {"taints": [attrs.asdict(taint) for taint in node.taints], "unschedulable": node.unschedulable},
        "status": {"allocatable": node.allocatable.quantities(), "capacity": node.capacity.quantities()},
    }
