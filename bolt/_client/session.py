"""A client's life on one event loop."""

import asyncio
import ssl
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from threading import RLock

from bolt._client.balancers import Balancer
from bolt._client.cluster import Cluster
from bolt._client.dialer import Dialer
from bolt._client.pool import Pools
from bolt._endpoint.endpoint import Setup
from bolt._endpoint.host import Host
from bolt.discovery import Discovery, ServiceKey
from bolt.errors import ConnectError


@dataclass(frozen=True, slots=True)
class Plan:
    """Whom a client calls, and how it connects."""

    setup: Setup
    discovery: Discovery
    balancer: Balancer
    connections: int
    connect_timeout: float
    tls: ssl.SSLContext | None
    server_name: str | None


class Tally:
    """The counters of any number of clusters."""

    def __init__(self, calls: int = 0, retries: int = 0, errors: Mapping[str, int] | None = None) -> None:
        self.calls, self.retries, self.errors = calls, retries, Counter(errors)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.calls + other.calls, self.retries + other.retries, self.errors + other.errors)


def _tally_of(cluster: Cluster) -> Tally:
    return Tally(cluster.calls, cluster.budget.spent, cluster.errors.copy())


class Session:
    def __init__(self, plan: Plan, loop: asyncio.AbstractEventLoop, *, threaded: bool) -> None:
        self.plan = plan
        self.host = Host(plan.setup, loop, threaded=threaded)
        dialer = Dialer(self.host, plan.connect_timeout, plan.tls, plan.server_name)
        self.pools = Pools(plan.connections, dialer.dial, self.host.driver)
        self.clusters: dict[str | None, Cluster] = {}
        self._forgotten = Tally()
        self._tallying = RLock()  # No reader may see a cluster's counts twice, or not at all.
        self.closed = False

    def cluster(self, service: ServiceKey | None) -> Cluster:
        """Any thread may call it."""
        plan = self.plan
        if not plan.discovery.per_service:
            service = None
        elif service is None:
            raise ConnectError("a registry lists services, so a bare message needs a client with addresses")
        name = None if service is None else str(service)
        return self.clusters.get(name) or self.clusters.setdefault(
            name, Cluster(self.host.driver, self.pools, plan.discovery, service, plan.balancer, self._forget)
        )

    def _forget(self, cluster: Cluster) -> None:
        with self._tallying:
            if self.clusters.get(name := str(cluster.service)) is cluster:
                self._forgotten += _tally_of(self.clusters.pop(name))

    def tally(self) -> Tally:
        with self._tallying:
            return sum(map(_tally_of, list(self.clusters.values())), self._forgotten)

    async def connect(self, services: list[ServiceKey]) -> None:
        if self.plan.discovery.per_service and not services:
            raise TypeError("A registry lists services, so name those to connect to: connect(Orders)")
        for cluster in set(map(self.cluster, services)) or [self.cluster(None)]:
            await cluster.connect()

    async def close(self, timeout: float) -> None:
        if self.closed:
            return
        self.closed = True
        for cluster in list(self.clusters.values()):
            cluster.close()
        await self.host.close(timeout)
