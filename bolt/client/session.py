"""A client's life on one event loop."""

import asyncio
import ssl
from dataclasses import dataclass
from typing import Any

from bolt.client.dialer import Dialer
from bolt.cluster.balancers import Balancer
from bolt.cluster.cluster import Cluster
from bolt.cluster.pool import Pools
from bolt.discovery import Discovery, ServiceKey
from bolt.errors import ConnectError
from bolt.transport.endpoint import Setup
from bolt.transport.host import Host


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


class Session:
    def __init__(self, plan: Plan, loop: asyncio.AbstractEventLoop, *, threaded: bool) -> None:
        self.plan = plan
        self.host = Host(plan.setup, loop, threaded=threaded)
        dialer = Dialer(self.host, plan.connect_timeout, plan.tls, plan.server_name)
        self.pools = Pools(plan.connections, dialer.dial, self.host.driver)
        self.clusters: dict[Any, Cluster] = {}
        self.closed = False

    def cluster(self, service: ServiceKey | None) -> Cluster:
        """Any thread may call it."""
        plan = self.plan
        if not plan.discovery.per_service:
            service = None
        elif service is None:
            raise ConnectError("a registry lists services, so a bare message needs a client with addresses")
        return self.clusters.get(service) or self.clusters.setdefault(
            service, Cluster(self.host.driver, self.pools, plan.discovery, service, plan.balancer)
        )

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
