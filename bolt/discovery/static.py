"""A list of addresses that the program gives, and may change."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sequence

from bolt.discovery._waiting import call_on, wait_until
from bolt.discovery.address import Address, parse_addresses
from bolt.discovery.base import ServiceKey
from bolt.discovery.dns import Names, Resolver, system_resolver
from bolt.errors import ConnectError

# How long a list waits for its slowest name. Without the wait, the first calls would all go to the name
# that resolved first, and hashed keys would move as the others came in.
_PATIENCE = 0.5


class Static:
    """The same addresses for every service. A host name stands for all its IP addresses.

    Args:
        addresses: Whatever `parse_addresses` reads.
        resolver: An async function from a host name to its IP addresses.
        refresh: The seconds between two look-ups of a name.
    """

    per_service = False

    def __init__(
        self,
        addresses: str | Address | Iterable[str | Address] = (),
        *,
        resolver: Resolver = system_resolver,
        refresh: float = 10.0,
    ) -> None:
        if not refresh > 0:
            raise ValueError(f"refresh must be a number of seconds above 0, not {refresh!r}")
        self._addresses = tuple(parse_addresses(addresses))
        self._resolver = resolver
        self._refresh = refresh
        self._watches: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}

    def __repr__(self) -> str:
        return f"Static({[str(address) for address in self._addresses]})"

    @property
    def addresses(self) -> Sequence[Address]:
        """The list as it was given, with its names unresolved."""
        return self._addresses

    def update(self, addresses: str | Address | Iterable[str | Address]) -> None:
        """Replaces the list. Any thread may call this; clients take the change up shortly afterwards."""
        self._addresses = tuple(parse_addresses(addresses))
        # A copy is atomic, and unlike a lock it cannot be left held by a fork.
        for changed, loop in self._watches.copy().items():
            call_on(loop, changed.set)

    async def watch(self, service: ServiceKey | None = None) -> AsyncGenerator[Sequence[Address], None]:
        changed = asyncio.Event()
        names = Names(self._resolver, self._refresh, changed.set)
        self._watches[changed] = asyncio.get_running_loop()
        last: Sequence[Address] | None = None
        try:
            while True:
                current = await self._expand(names, changed)
                if last is None and not current and names.failures:
                    causes = "; ".join(f"{name!r}: {cause}" for name, cause in names.failures.items())
                    raise ConnectError(f"Cannot resolve {causes}")
                if current != last:
                    last = current
                    yield list(current)
                await changed.wait()
        finally:
            del self._watches[changed]
            await names.close()

    async def _expand(self, names: Names, changed: asyncio.Event) -> list[Address]:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _PATIENCE
        while True:
            changed.clear()
            current = names.expand(self._addresses)
            if not names.pending or (current and loop.time() >= deadline):
                return current
            await wait_until(changed, deadline if current else None)
