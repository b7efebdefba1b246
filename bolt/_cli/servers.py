"""For the commands that ask each of a target's servers in turn, where a call would pick one."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated

import uvloop
from typer import Option

from bolt._cli.flags import ClientFlags
from bolt._cli.terminal import exit_code, report
from bolt._client.async_client import AsyncClient
from bolt._sofarpc.declarations import key_of
from bolt.discovery import Static, discovery_for
from bolt.discovery.address import Address
from bolt.errors import BoltError, ConnectError

ProvidersOf = Annotated[
    str | None, Option("--service", metavar="NAME", help="With a registry: ask this service's providers.")
]

_REGISTRY_TIMEOUT = 5.0


def ask_each(
    target: str,
    service: str | type | None,
    flags: ClientFlags,
    ask: Callable[[str, AsyncClient], Awaitable[None]],
) -> int:
    """One server's failure is reported, and stops no other. Returns the exit code."""
    settings = flags.settings()

    async def ask_all() -> int:
        code = 0
        for address in await _addresses(target, service, flags.timeout or _REGISTRY_TIMEOUT):
            try:
                # A server of weight 0 gets no calls, but is asked all the same.
                async with AsyncClient(replace(address, weight=1), **settings) as client:
                    await ask(str(address), client.with_options(retries=0))
            except BoltError as error:
                report(error)
                code = exit_code(error)
        return code

    return uvloop.run(ask_all())


async def _addresses(target: str, service: str | type | None, timeout: float) -> Sequence[Address]:
    discovery = discovery_for(target)
    if isinstance(discovery, Static):
        return discovery.addresses
    if service is None:
        raise ValueError("a registry lists services, so name one with --service")
    try:
        async with asyncio.timeout(timeout), aclosing(discovery.watch(key_of(service))) as updates:
            providers = await anext(updates)
    except TimeoutError:
        raise ConnectError(f"the registry did not answer within {timeout:g} s") from None
    if not providers:
        raise ConnectError(f"the registry lists no provider of {key_of(service)}")
    return sorted(providers, key=str)
