"""`bolt ping`."""

import asyncio
from statistics import median
from typing import Annotated

from typer import Exit, Option

from bolt._cli.flags import ClientFlags, Target, seconds, with_groups
from bolt._cli.servers import ProvidersOf, ask_each
from bolt._cli.terminal import say
from bolt._client.async_client import AsyncClient
from bolt.errors import BoltError


@with_groups
def ping(
    target: Target,
    *,
    count: Annotated[
        int, Option("--count", "-c", metavar="N", min=1, help="Heartbeats for each server.")
    ] = 4,
    interval: Annotated[float, seconds("The pause between two.", "--interval", "-i")] = 0.2,
    service: ProvidersOf = None,
    flags: ClientFlags,
) -> None:
    """Time heartbeats against any Bolt server.

    The exit code is 0 only if every heartbeat was answered.
    """

    async def ask(address: str, client: AsyncClient) -> None:
        await client.connect()
        times: list[float] = []
        failure = None
        for number in range(1, count + 1):
            await asyncio.sleep(interval if number > 1 else 0)
            try:
                times.append(await client.ping() * 1000)
                say(f"{address}: heartbeat {number}: {times[-1]:.3f} ms")
            except BoltError as error:
                failure = error
                say(f"{address}: heartbeat {number}: {type(error).__name__}")
        spread = f", min/median/max {min(times):.3f}/{median(times):.3f}/{max(times):.3f} ms" if times else ""
        say(f"{address}: {len(times)} of {count} answered{spread}")
        if failure:
            raise failure

    raise Exit(ask_each(target, service, flags, ask))
