"""Waking a watch from another thread, and waiting for that."""

import asyncio
from collections.abc import Callable
from contextlib import suppress


def call_on(loop: asyncio.AbstractEventLoop, function: Callable[..., object], *arguments: object) -> None:
    """Has `loop` call `function`, from any thread. Once the loop has closed, nobody is left to tell."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(function, *arguments)


async def wait_until(event: asyncio.Event, deadline: float | None) -> None:
    """Returns when `event` is set or the loop's clock reaches `deadline`."""
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            await event.wait()
