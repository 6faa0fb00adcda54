"""The device ConfigMap: the names of the vGPU resources, and the geometries of MIG cards."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from fumarole import Kind
from fumarole_deviceshare.mig import Geometry
from fumarole_shared.records import section

_KEY = "device-config.yaml"
_EXPECTED = {str: "text", int: "a whole number from 0", list: "a list", dict: "a map"}
_Value = TypeVar("_Value", str, int, list[Any], dict[str, Any])


class Names(NamedTuple):
    """Of the resources in which a pod asks. An empty one is never read."""

    cards: str = ""
    memory: str = ""
    cores: str = ""
    percentage: str = ""


USUAL_NAMES = Names(*(f"volcano.sh/vgpu-{name}" for name in ("number", "memory", "cores", "memory-percentage")))
NAME_KEYS = Names("resourceCountName", "resourceMemoryName", "resourceCoreName", "resourceMemoryPercentageName")


class DeviceConfig(NamedTuple):
    """Its defaults are what holds without a ConfigMap."""

    names: Names = USUAL_NAMES._replace(percentage="")
    models: tuple[tuple[str, tuple[Geometry, ...]], ...] = ()

    def geometries(self, card_type: str) -> tuple[Geometry, ...] | None:
        return next((geometries for model, geometries in self.models if model in card_type), None)


def config_map(key: str) -> Kind[DeviceConfig]:
    return Kind("v1/ConfigMap", _read, only=key)


def _read(manifest: Mapping[str, Any]) -> DeviceConfig:
    import yaml

    text = section(manifest, "data").get(_KEY)
    if not isinstance(text, str):
        raise ValueError(f"data has no text under {_KEY}")
    try:
        document = yaml.safe_load(text)
    except yaml.YAMLError as error:
        where = f" at its line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise ValueError(f"{_KEY} is not valid YAML{where}") from None
    nvidia: dict[str, Any] = _field(_checked(document, dict, _KEY), "nvidia", dict)
    factor = max(1, _field(nvidia, "gpuMemoryFactor", int))
    models: list[tuple[str, tuple[Geometry, ...]]] = []
    for known in _items(nvidia, "knownMigGeometries", dict):
        geometries = tuple(_geometry(allowed, factor) for allowed in _items(known, "allowedGeometries", dict))
        models += ((model, geometries) for model in _items(known, "models", str))
    return DeviceConfig(Names(*(_field(nvidia, key, str) for key in NAME_KEYS)), tuple(models))


def _geometry(allowed: Mapping[str, Any], factor: int) -> Geometry:
    kinds: list[dict[str, Any]] = _items(allowed, "geometries", dict)
    runs = tuple((_field(kind, "memory", int) // factor, _field(kind, "count", int)) for kind in kinds)
    return Geometry(_field(allowed, "group", str), runs)


def _field(parent: Mapping[str, Any], key: str, wanted: type[_Value]) -> _Value:
    return _checked(parent.get(key), wanted, f"{key} in {_KEY}")


def _items(parent: Mapping[str, Any], key: str, wanted: type[_Value]) -> list[_Value]:
    return [_checked(item, wanted, f"an entry of {key} in {_KEY}") for item in _field(parent, key, list)]


def _checked(value: Any, wanted: type[_Value], what: str) -> _Value:
    if value is None:
        return wanted()
    if type(value) is not wanted or (isinstance(value, int) and value < 0):
        raise ValueError(f"{what} is not {_EXPECTED[wanted]}")
    return value
