"""The objects that plugins read, under every driver."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, ItemsView, Iterator, Mapping, Sequence, ValuesView
from typing import Any, TypeVar, overload

import attrs

from fumarole.model.kinds import AnyKind, Kind, Manifest
from fumarole.model.named import Named
from fumarole.model.records import Misfit, read_object
from fumarole.model.writes import Write, written

_Object = TypeVar("_Object")


@attrs.define(eq=False, repr=False)
class _View(Mapping[str, Any]):
    """A kind as one plugin asked for it. An object is read when it is next looked at, so once for many changes."""

    kind: AnyKind
    unread: dict[str, Manifest | None]
    _objects: dict[str, Any] = attrs.Factory(dict)
    _misfits: dict[str, Misfit] = attrs.Factory(dict)

    def copy(self) -> _View:
        return _View(self.kind, dict(self.unread), dict(self._objects), dict(self._misfits))

    @property
    def misfits(self) -> Mapping[str, Misfit]:
        self.current()
        return self._misfits

    def get(self, key: str, default: Any = None) -> Any:
        if key in self.unread:
            self.current()
        return self._objects.get(key, default)

    def __getitem__(self, key: str) -> Any:
        return (self.current() if key in self.unread else self._objects)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.current())

    def __len__(self) -> int:
        return len(self.current())

    def values(self) -> ValuesView[Any]:
        return self.current().values()

    def items(self) -> ItemsView[str, Any]:
        return self.current().items()

    def current(self) -> dict[str, Any]:
        if not self.unread:
            return self._objects
        read_as = self.kind.read_as
        for key, manifest in self.unread.items():
            self._misfits.pop(key, None)
            read = read_object(read_as, manifest) if read_as and manifest is not None else manifest
            if isinstance(read, Misfit):
                self._misfits[key], read = read, None
            if read is None:
                self._objects.pop(key, None)
            else:
                self._objects[key] = read
        self.unread.clear()
        return self._objects


class Store:
    """Manifests by kind and key. An object is read into a plugin's class once, and again only when it changes."""

    def __init__(self, manifests: Mapping[AnyKind, Mapping[str, Manifest]] | None = None) -> None:
        self._manifests = {kind: dict(by_key) for kind, by_key in (manifests or {}).items()}
        self._views: dict[AnyKind, dict[AnyKind, _View]] = {}
        self.changes: Counter[AnyKind] = Counter()
        """How often an object of each kind has been put."""
        self.version = 0
        """The same for all kinds together."""

    def __reduce__(self) -> tuple[object, ...]:
        # A plugin's classes might not survive pickling.
        return Store, (self._manifests,)

    def copy(self) -> Store:
        twin = Store(self._manifests)
        for bare, views in self._views.items():
            twin._views[bare] = {kind: view.copy() for kind, view in views.items()}
        return twin

    def get(self, kind: AnyKind, key: str) -> Manifest | None:
        return self._manifests.get(kind.bare, {}).get(key)

    def everything(self) -> dict[tuple[AnyKind, str], Manifest]:
        return {(kind, key): one for kind, by_key in self._manifests.items() for key, one in by_key.items()}

    def put(self, kind: AnyKind, key: str, manifest: Manifest | None) -> None:
        """None takes the object away."""
        bare = kind.bare
        self.changes[bare] += 1
        self.version += 1
        if manifest is None:
            self._manifests.get(bare, {}).pop(key, None)
        else:
            self._manifests.setdefault(bare, {})[key] = manifest
        for asked, view in self._views.get(bare, {}).items():
            if asked.only in (None, key):
                view.unread[key] = manifest

    def apply(self, write: Write) -> Manifest | None:
        """Returns the object as it was."""
        before = self.get(write.kind, write.key)
        self.put(write.kind, write.key, written(write, before))
        return before

    def objects(self, kind: Kind[_Object]) -> Mapping[str, _Object]:
        """By key. It shows later changes too."""
        return self._view(kind)

    def read_now(self, kind: Kind[_Object]) -> dict[str, _Object]:
        """The very dict behind `objects`, brought up to date."""
        return self._view(kind).current()

    def misfits(self, kind: AnyKind) -> Mapping[str, Misfit]:
        return self._view(kind).misfits

    def _view(self, kind: AnyKind) -> _View:
        views = self._views.setdefault(kind.bare, {})
        if kind not in views:
            manifests = self._manifests.get(kind.bare, {})
            views[kind] = _View(kind, {key: one for key, one in manifests.items() if kind.only in (None, key)})
        return views[kind]


class Objects:
    """Gives a plugin the objects of a kind that its class lists in `kinds`."""

    def __init__(
        self, store: Store, declared: Collection[AnyKind], tell: Callable[[AnyKind], None] = lambda kind: None
    ) -> None:
        """`tell` hears of each kind that is asked for."""
        self._store, self._declared, self._tell = store, declared, tell
        self._given: dict[AnyKind, Named[Any]] = {}
        self._meant: dict[str, list[tuple[AnyKind, Mapping[str, Manifest]]]] = {}

    @overload
    def __call__(self, kind: Kind[_Object]) -> Named[_Object]: ...
    @overload
    def __call__(self, kind: str) -> Sequence[Manifest]: ...

    def __call__(self, kind: AnyKind | str) -> Named[Any] | Sequence[Manifest]:
        """For a `Kind`, by key and as it says. For a name, such as `Service` or `v1/Service`, a list of manifests."""
        if isinstance(kind, Kind):
            if (given := self._given.get(kind)) is not None:
                self._tell(kind)
                return given
            if kind not in self._declared:
                raise LookupError(f"{kind} is not declared in this form. Add this very Kind to the class's kinds")
            self._tell(kind)
            return self._given.setdefault(kind, Named(self._store.objects(kind)))
        manifests: list[Manifest] = []
        for one, objects in self._meant.get(kind) or self._meant.setdefault(kind, self._meant_by(kind)):
            self._tell(one)
            manifests += objects.values()
        return manifests

    def _meant_by(self, kind: str) -> list[tuple[AnyKind, Mapping[str, Manifest]]]:
        name = kind.rpartition("/")[2]
        meant = [one for one in self._declared if str(one) == kind] or [k for k in self._declared if k.name == name]
        if not meant:
            raise LookupError(f'{name} is not declared. Add kinds = ("APIVERSION/{name}",) to the class')
        as_written = dict.fromkeys(Kind(str(one), only=one.only) for one in meant)
        return [(one, self._store.objects(one)) for one in as_written]
