"""The server."""

import asyncio
import inspect
import signal
import ssl
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any, Self, TypeVar

import uvloop

from bolt.address import Address, parse_address
from bolt.background import in_background
from bolt.calls._options import Options
from bolt.discovery import Registry, reachable_address, registry_for
from bolt.dispatch.executor import Executor
from bolt.dispatch.router import Router
from bolt.formats import Format
from bolt.limits import Limits, require_count
from bolt.log import log
from bolt.serializers import HESSIAN
from bolt.server.acceptor import Acceptor
from bolt.server.listening import Listener
from bolt.server.workers import supervise
from bolt.stats import ServerStats
from bolt.tracer import Interceptor, Tracer, hooks_for
from bolt.transport.connection import Connection
from bolt.transport.endpoint import Endpoint, Setup
from bolt.transport.host import Host, count
from bolt.transport.liveness import Liveness

HookT = TypeVar("HookT", bound=Callable[[], Any])

_REGISTRY_DRAIN_DELAY = 2.0
_TIME_FOR_HOOKS = 30.0


class Server(Endpoint):
    """Serves handlers and services on one address. docs/reference.md explains each option.

    Use `run()` as a program's main call, or `async with server:` in a running loop.
    """

    def __init__(
        self,
        address: str | Address = "127.0.0.1:12200",
        *,
        threads: int = 32,
        queue: int = 20_000,
        dialect: int = 3,
        ssl: ssl.SSLContext | None = None,
        timeout: float | None = None,
        idle_timeout: float | None = 90.0,
        drain_delay: float | None = None,
        drain_timeout: float = 10.0,
        registry: str | Registry | None = None,
        advertise: str | None = None,
        limits: Limits = Limits(),
        tracer: Tracer | Iterable[Tracer] | None = None,
        interceptors: Iterable[Interceptor] = (),
    ) -> None:
        format = Format(HESSIAN, dialect, limits)
        router = Router(format, Executor(threads, queue))
        options = Options(format, timeout, hooks_for(tracer, interceptors))
        self._setup = Setup(options, router, Liveness(limits, idle_timeout=idle_timeout), 0)
        self._address = parse_address(address, listening=True)
        self._tls = _server_context(ssl)
        self._registry = None if registry is None else registry_for(registry)
        self._advertise = advertise
        if drain_delay is None:
            drain_delay = _REGISTRY_DRAIN_DELAY if registry else 0.0
        if min(drain_delay, drain_timeout) < 0:
            raise ValueError("drain_delay and drain_timeout cannot be negative")
        self._drain_delay, self._drain_timeout = drain_delay, drain_timeout
        self._on_start: list[Callable[[], Any]] = []
        self._on_stop: list[Callable[[], Any]] = []
        self._listener: Listener | None = None
        self._acceptor: Acceptor | None = None
        self._running: AsyncExitStack | None = None
        self._closing: asyncio.Task[None] | None = None
        self._stop_requested: asyncio.Event | None = None
        self._attach_tracers()

    @property
    def address(self) -> str:
        """Where clients can reach it. If the port is 0, asking takes a free one, which then stays."""
        if not self._address.path and self._address.port == 0:
            self._listen()
        return str(self._address)

    @property
    def connections(self) -> list[Connection]:
        """The open connections."""
        return list(self._acceptor.host.connections) if self._acceptor else []

    def stats(self) -> ServerStats:
        """This process's counters. Any thread may ask at any time."""
        acceptors = [self._acceptor] if self._acceptor else []
        return ServerStats(
            **count(self._setup, [acceptor.host for acceptor in acceptors]),
            connections_turned_away=sum(acceptor.turned_away for acceptor in acceptors),
        )

    def on_start(self, hook: HookT) -> HookT:
        """Decorates a function that runs in each worker before it accepts a connection."""
        self._on_start.append(hook)
        return hook

    def on_stop(self, hook: HookT) -> HookT:
        """Decorates a function that runs in each worker after it has drained."""
        self._on_stop.append(hook)
        return hook

    async def start(self) -> None:
        await self._start(publish=True)

    async def close(self) -> None:
        """Leaves the registry, serves on for `drain_delay`, and finishes its calls within `drain_timeout`."""
        if self._running is not None:
            self._closing, self._running = asyncio.create_task(self._running.aclose()), None
        if self._closing is not None:
            await asyncio.shield(self._closing)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def run(self, *, workers: int = 1) -> None:
        """Serves on uvloop until SIGTERM, SIGINT or `stop()`, and drains. A second signal cuts that short."""
        require_count("workers", workers)
        if workers == 1:
            return uvloop.run(self._serve(None))
        listener = self._listen()
        try:
            supervise(
                workers,
                lambda ready: uvloop.run(self._serve(ready)),
                stop_timeout=self._drain_delay + self._drain_timeout + _TIME_FOR_HOOKS,
                while_serving=(lambda: in_background(self._published(), "bolt-registry"))
                if self._registry
                else None,
                listeners=[listener.socket],
            )
        finally:
            listener.close()

    def stop(self) -> None:
        """Makes `run()` drain and return. Any thread may call it, and so may a handler."""
        if self._acceptor is not None and self._stop_requested is not None:
            self._acceptor.host.driver.post(self._stop_requested.set)

    async def _serve(self, tell_supervisor: Callable[[], None] | None) -> None:
        stop = self._stop_requested = asyncio.Event()
        serving = asyncio.current_task()
        assert serving is not None
        loop = asyncio.get_running_loop()
        if tell_supervisor:
            # SIGINT and a second SIGTERM may be sent to the whole group, and are the supervisor's to act on.
            loop.add_signal_handler(signal.SIGTERM, stop.set)
        elif threading.current_thread() is threading.main_thread():
            for number in signal.SIGTERM, signal.SIGINT:
                loop.add_signal_handler(number, lambda: stop.set() if self._running else serving.cancel())
        with suppress(asyncio.CancelledError):
            await self._start(publish=tell_supervisor is None)
            if tell_supervisor:
                tell_supervisor()
            await stop.wait()
            await self.close()

    def _listen(self) -> Listener:
        if self._listener is None or self._listener.socket.fileno() < 0:
            self._listener = Listener(self._address)
            self._address = self._listener.address
        return self._listener

    async def _start(self, *, publish: bool) -> None:
        if self._running is not None:
            raise RuntimeError("The server is running already")
        async with AsyncExitStack() as stack:
            stack.callback(self._listen().close)
            await _run_hooks(self._on_start)
            stack.push_async_callback(_run_hooks, self._on_stop)
            acceptor = Acceptor(Host(self._setup, asyncio.get_running_loop()), self._listen(), self._tls)
            self._acceptor = acceptor
            stack.push_async_callback(self._drain, acceptor)
            if publish and self._registry:
                await stack.enter_async_context(self._published())
            self._running, self._closing = stack.pop_all(), None
        log.info("Serving on %s", self._address)

    async def _drain(self, acceptor: Acceptor) -> None:
        timeout = 0.0
        try:
            if self._drain_delay and acceptor.host.connections:
                await asyncio.sleep(self._drain_delay)
            timeout = self._drain_timeout
        finally:
            await acceptor.drain(timeout)

    def _published(self) -> AbstractAsyncContextManager[None]:
        assert self._registry is not None
        address = reachable_address(self._address, self._advertise, self._registry)
        return self._registry.publish(address, self._setup.provider.parameters())


def _server_context(setting: ssl.SSLContext | None) -> ssl.SSLContext | None:
    if setting is not None and not isinstance(setting, ssl.SSLContext):
        raise TypeError(f"A server's ssl must be an ssl.SSLContext with its certificate, not {setting!r}")
    return setting


async def _run_hooks(hooks: list[Callable[[], Any]]) -> None:
    for hook in hooks:
        if inspect.isawaitable(result := hook()):
            await result
