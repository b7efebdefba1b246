"""Bridges between an event loop and the threads that discovery cannot do without."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def in_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Runs `function` on a thread of its own.

    Unlike an executor's, that thread does not outlive its work, and holds up no exit if the work hangs.
    """
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="bolt-discovery", daemon=True).start()
    return asyncio.wrap_future(outcome)


def call_on(loop: asyncio.AbstractEventLoop, function: Callable[..., object], *arguments: object) -> None:
    """Has `loop` call `function`, from any thread. Once the loop has closed, nobody is left to tell."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(function, *arguments)


async def wait_until(event: asyncio.Event, deadline: float | None) -> None:
    """Returns when `event` is set or the loop's clock reaches `deadline`."""
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            await event.wait()
