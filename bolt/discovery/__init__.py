"""How clients find servers, and how servers make themselves known."""

from bolt.discovery.advertise import reachable_address
from bolt.discovery.base import Discovery, Registry, ServiceKey
from bolt.discovery.static import Static
from bolt.discovery.targets import Target, discovery_for, registry_for
from bolt.discovery.zookeeper import ZooKeeper

__all__ = [
    "Discovery",
    "Registry",
    "ServiceKey",
    "Static",
    "Target",
    "ZooKeeper",
    "discovery_for",
    "reachable_address",
    "registry_for",
]
