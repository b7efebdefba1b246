"""Finds and publishes providers in ZooKeeper, in SOFARPC's layout."""

import asyncio
import importlib
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote_plus, unquote_plus

from bolt.discovery._waiting import wait_until
from bolt.discovery.address import Address, parse_address
from bolt.discovery.base import ServiceKey
from bolt.discovery.providers import newest_per_socket, provider_url, read_provider
from bolt.errors import ConnectError

if TYPE_CHECKING:
    from bolt.discovery._session import Session

_RETRY_DELAY = 1.0
_FADE_STEP = 0.5
_FADE_TIMEOUT = 1.0
_FORM = "write zookeeper://host:2181,host:2181/root, where the root is optional"


class ZooKeeper:
    """A `Discovery` and a `Registry`. It connects only while it is watched or publishing.

    Args:
        url: `zookeeper://h1:2181,h2:2181/root`. The scheme, the ports and the root may be left out.
        session_timeout: The seconds for which ZooKeeper goes on listing a server that has died.
    """

    per_service = True

    def __init__(self, url: str, *, session_timeout: float = 15.0) -> None:
        if not session_timeout > 0:
            raise ValueError(f"session_timeout must be a number of seconds above 0, not {session_timeout!r}")
        self.servers, self._root = _parse_url(url)
        self._session_timeout = session_timeout
        self._sessions: dict[asyncio.AbstractEventLoop, Session] = {}
        # Imported now, so that a missing extra shows here, and no loop stalls on the import.
        self._open: type[Session] = importlib.import_module("bolt.discovery._session").Session

    def __repr__(self) -> str:
        return f"ZooKeeper('zookeeper://{','.join(map(str, self.servers))}{self._root}')"

    async def watch(self, service: ServiceKey | None) -> AsyncGenerator[Sequence[Address], None]:
        if service is None:
            raise ConnectError("ZooKeeper lists services, so a bare message needs a client with addresses")
        path = self._path(service, "providers")
        async with self._shared_session() as session:
            with session.listening(path) as changed:
                await session.wait_for_first_attempt()
                listing = _Listing(service, session.expiries, self._session_timeout)
                last = None
                while True:
                    changed.clear()
                    try:
                        nodes = await session.children(path)
                    except ConnectError as error:
                        if last is None:
                            raise
                        await _pause(session, error, changed)
                        continue
                    if (current := listing.update(nodes, session.expiries)) != last:
                        last = current
                        yield list(current)
                    await wait_until(changed, listing.held_until)

    @asynccontextmanager
    async def publish(
        self, address: Address, services: Mapping[ServiceKey, Mapping[str, str]]
    ) -> AsyncIterator[None]:
        paths = [self._node(address, service, params) for service, params in services.items()]
        # With a session of their own, the nodes go even if ZooKeeper is away when the block exits.
        session = self._open(self.servers, self._session_timeout)
        try:
            with session.listening(*paths) as changed:
                await session.wait_for_first_attempt()
                for path in paths:
                    await session.ensure_ephemeral(path)
                keeper = asyncio.create_task(_keep(session, paths, changed), name="bolt-publish")
                try:
                    yield
                finally:
                    keeper.cancel()
            with suppress(ConnectError, TimeoutError):
                await self._fade_out(session, address, services, paths)
        finally:
            await session.close()

    async def _fade_out(
        self,
        session: "Session",
        address: Address,
        services: Mapping[ServiceKey, Mapping[str, str]],
        paths: Sequence[str],
    ) -> None:
        """Lists the server with weight 0 for a moment, wherever SOFARPC has consumers.

        They drop a provider's connection the instant that it is unlisted, and so fail the calls that had
        just chosen it. A change of weight leaves the connection alone.
        """
        weightless = replace(address, weight=0, params={**address.params, "warmupWeight": "0"})
        replaced = []
        async with asyncio.timeout(_FADE_TIMEOUT):
            for (service, params), path in zip(services.items(), paths, strict=True):
                if await session.children(self._path(service, "consumers")):
                    await session.ensure_ephemeral(self._node(weightless, service, params))
                    replaced.append(path)
        if replaced:
            await asyncio.sleep(_FADE_STEP)  # Of two changes that Java sees at once, a removal comes first.
            async with asyncio.timeout(_FADE_TIMEOUT):
                for path in replaced:
                    await session.delete(path)
            await asyncio.sleep(_FADE_STEP)

    def _node(self, address: Address, service: ServiceKey, params: Mapping[str, str]) -> str:
        return f"{self._path(service, 'providers')}/{quote_plus(provider_url(address, service, params))}"

    def _path(self, service: ServiceKey, role: str) -> str:
        if not _is_node_name(service.interface):
            raise ValueError(f"The interface {service.interface!r} cannot name a ZooKeeper node")
        return f"{self._root}/sofa-rpc/{service.interface}/{role}"

    @asynccontextmanager
    async def _shared_session(self) -> AsyncIterator["Session"]:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions[loop] = self._open(self.servers, self._session_timeout)
        session = self._sessions[loop]
        session.users += 1
        try:
            yield session
        finally:
            session.users -= 1
            if not session.users:
                del self._sessions[loop]
                await session.close()


class _Listing:
    """Turns one service's nodes into addresses.

    When our session has expired, the providers' have likely expired too, and they need a moment to come
    back. So until `held_until`, those that were listed before stay listed.
    """

    def __init__(self, service: ServiceKey, expiries: int, hold: float) -> None:
        self._service = service
        self._expiries = expiries
        self._hold = hold
        self._parsed: dict[str, Address | None] = {}
        self._missing: list[Address] = []
        self._current: list[Address] = []
        self.held_until: float | None = None

    def update(self, nodes: Sequence[str], expiries: int) -> list[Address]:
        now = asyncio.get_running_loop().time()
        if expiries != self._expiries:
            self._expiries, self._missing, self.held_until = expiries, self._current, now + self._hold
        elif self.held_until is not None and now >= self.held_until:
            self._missing, self.held_until = [], None
        self._parsed = {node: self._parse(node) for node in sorted(nodes)}
        listed = [address for address in self._parsed.values() if address]
        sockets = set(map(str, listed))
        self._missing = [address for address in self._missing if str(address) not in sockets]
        self._current = newest_per_socket(listed + self._missing)
        return self._current

    def _parse(self, node: str) -> Address | None:
        if node in self._parsed:
            return self._parsed[node]
        return read_provider(unquote_plus(node), self._service)


async def _keep(session: "Session", paths: Sequence[str], changed: asyncio.Event) -> None:
    """Puts the nodes back whenever they go."""
    while True:
        changed.clear()
        try:
            for path in paths:
                await session.ensure_ephemeral(path)
        except ConnectError as error:
            await _pause(session, error, changed)
        else:
            await changed.wait()


async def _pause(session: "Session", error: ConnectError, changed: asyncio.Event) -> None:
    session.report(error)
    await wait_until(changed, asyncio.get_running_loop().time() + _RETRY_DELAY)


def _parse_url(url: str) -> tuple[list[Address], str]:
    scheme, has_scheme, rest = url.strip().rpartition("://")
    hosts, _, root = rest.partition("/")
    names = [name for name in root.split("/") if name]
    try:
        if has_scheme and scheme.lower() != "zookeeper":
            raise ValueError(f"the scheme {scheme!r} is not supported")
        if "?" in rest:
            raise ValueError("it takes no parameters")
        if not all(map(_is_node_name, names)):
            raise ValueError(f"{root!r} is not a valid root")
        servers = [parse_address(host, default_port=2181) for host in re.split("[,;]", hosts) if host.strip()]
        if not servers or any(server.path for server in servers):
            raise ValueError("it names no host")
    except ValueError as error:
        raise ValueError(f"Bad registry URL {url!r}: {error}; {_FORM}") from None
    return servers, "".join(f"/{name}" for name in names)


def _is_node_name(name: str) -> bool:
    return name not in ("", ".", "..") and "/" not in name and name.isprintable()
