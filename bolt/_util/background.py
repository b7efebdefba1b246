"""An event loop, or one function, on a thread of its own."""

import asyncio
import atexit
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress
from contextvars import Context
from threading import Event, Thread, current_thread
from typing import Any, TypeVar
from weakref import WeakSet

import uvloop

T = TypeVar("T")


class BackgroundLoop:
    """Its thread is a daemon, so it never keeps the process from exiting."""

    def __init__(self, name: str) -> None:
        self.loop = uvloop.new_event_loop()
        self._last_task: asyncio.Future[Coroutine[Any, Any, Any]] = self.loop.create_future()
        self._thread = Thread(target=Context().run, args=(self._serve,), name=name, daemon=True)
        self._thread.start()
        _loops.add(self)

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if current_thread() is self._thread:
            coroutine.close()
            raise RuntimeError("A blocking call would stop the loop that serves it")
        future = asyncio.run_coroutine_threadsafe(coroutine, self.loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def stop_after(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        """Call it once. It does not wait."""
        self.loop.call_soon_threadsafe(self._last_task.set_result, coroutine, context=Context())

    def join(self) -> None:
        if current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        async def wait_for_the_end() -> None:
            await (await self._last_task)

        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(wait_for_the_end())

    def _prepare_for_exit(self) -> None:
        """A thread that uvloop wakes after the interpreter has gone crashes the process.

        So from now on it sleeps in Python, which ends it safely, and still serves later exit handlers.
        """

        def nap() -> None:
            napping.set()
            time.sleep(0.001)
            self.loop.call_soon(nap)

        napping = Event()
        if self._thread.is_alive():
            with suppress(RuntimeError):  # The loop has just closed.
                self.loop.call_soon_threadsafe(nap)
                napping.wait(0.1)


_loops: WeakSet[BackgroundLoop] = WeakSet()


@atexit.register
def _prepare_loops_for_exit() -> None:
    for background in list(_loops):
        background._prepare_for_exit()


@contextmanager
def in_background(manager: AbstractAsyncContextManager[T], name: str) -> Iterator[T]:
    """Holds an asynchronous context open for a thread that has no loop."""
    background, stack = BackgroundLoop(name), AsyncExitStack()
    try:
        yield background.run(stack.enter_async_context(manager))
    finally:
        background.stop_after(stack.aclose())
        background.join()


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

    Thread(target=run, name="bolt-background", daemon=True).start()
    return asyncio.wrap_future(outcome)
