"""Keeps host names resolved to all their addresses."""

import asyncio
import logging
import socket
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace

from bolt._util.background import in_thread
from bolt.discovery.address import Address

Resolver = Callable[[str], Awaitable[Iterable[str]]]
"""Gives the IP addresses of a host name, or raises."""

_log = logging.getLogger("bolt.discovery")


def look_up(host: str) -> list[str]:
    """Asks the system's resolver, and blocks until it answers."""
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


async def system_resolver(host: str) -> list[str]:
    return await in_thread(lambda: look_up(host))


class Names:
    """The host names of one list. Each is refreshed by its own task, so a slow one delays no other."""

    def __init__(self, resolver: Resolver, refresh: float, on_answer: Callable[[], None]) -> None:
        self._resolver = resolver
        self._refresh = refresh
        self._on_answer = on_answer
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._ips: dict[str, list[str]] = {}
        self.failures: dict[str, str] = {}

    @property
    def pending(self) -> bool:
        """Whether some name's first look-up is still under way."""
        return any(name not in self._ips and name not in self.failures for name in self._tasks)

    def expand(self, addresses: Sequence[Address]) -> list[Address]:
        """Replaces each name by what is known of it, and from now on follows just these names."""
        names = {address.host for address in addresses if not address.path and address.ip is None}
        for name in self._tasks.keys() - names:
            self._tasks.pop(name).cancel()
            self._ips.pop(name, None)
            self.failures.pop(name, None)
        for name in names - self._tasks.keys():
            self._tasks[name] = asyncio.create_task(self._follow(name), name=f"bolt-resolve-{name}")

        distinct: dict[str, Address] = {}
        for address in addresses:
            for expanded in self._resolved(address) if address.host in names else [address]:
                distinct.setdefault(str(expanded), expanded)
        return list(distinct.values())

    async def close(self) -> None:
        if self._tasks and not sys.is_finalizing():
            for task in self._tasks.values():
                task.cancel()
            await asyncio.wait(self._tasks.values())

    def _resolved(self, address: Address) -> list[Address]:
        server_name = address.server_name or address.host
        return [replace(address, host=ip, server_name=server_name) for ip in self._ips.get(address.host, ())]

    async def _follow(self, name: str) -> None:
        while True:
            try:
                # Name servers rotate their answers, which is no change.
                ips = sorted(set(await self._resolver(name)))
                if not ips:
                    raise OSError("the name has no address")
            except Exception as error:
                if name not in self.failures:
                    _log.warning("Cannot resolve %r, and will keep trying: %r", name, error)
                self.failures[name] = str(error) or type(error).__name__
            else:
                self._ips[name] = ips
                self.failures.pop(name, None)
            self._on_answer()
            # A name that has never resolved is likely a server that is just starting.
            await asyncio.sleep(self._refresh if name in self._ips else self._refresh / 10)
