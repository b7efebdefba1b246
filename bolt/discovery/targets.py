"""Turns what users pass as a target or a registry into the object behind it."""

from collections.abc import Iterable

from bolt.discovery.address import Address
from bolt.discovery.base import Discovery, Registry
from bolt.discovery.static import Static
from bolt.discovery.zookeeper import ZooKeeper

Target = str | Address | Iterable[str | Address] | Discovery


def discovery_for(target: Target) -> Discovery:
    """Accepts an address, a list of them, a `zookeeper://` URL or a `Discovery`."""
    if isinstance(target, Discovery):
        return target
    if isinstance(target, str) and target.lstrip().lower().startswith("zookeeper://"):
        return ZooKeeper(target)
    static = Static(target)
    if not static.addresses:
        raise ValueError("The target has no address; for a list that is filled later, pass a Static()")
    return static


def registry_for(registry: str | Registry) -> Registry:
    """Accepts a `zookeeper://` URL or a `Registry`."""
    if isinstance(registry, str):
        return ZooKeeper(registry)
    if not isinstance(registry, Registry):
        raise TypeError(f"A registry must be a zookeeper:// URL or have a publish method, not {registry!r}")
    return registry
