"""The open connections of one client or server, on one event loop."""

import asyncio
import inspect
from collections.abc import Callable
from time import monotonic
from typing import Any

from bolt._connection import Channel, Link
from bolt._driver import Driver
from bolt._endpoint.connection import Connection
from bolt._endpoint.endpoint import Setup
from bolt._endpoint.liveness import Pulse
from bolt._util.log import log
from bolt.dispatch._dispatcher import OUTCOMES, Dispatcher
from bolt.errors import ProtocolError

_CLEANUP_TIME = 1.0


class Host:
    def __init__(self, setup: Setup, loop: asyncio.AbstractEventLoop, *, threaded: bool = False) -> None:
        router = setup.router
        self.setup = setup
        self.driver = Driver(loop, threaded)
        self.dispatcher = Dispatcher(
            self.driver, router.processors, router.executor, router.format, setup.options.hooks
        )
        self.connections: dict[Connection, Pulse] = {}
        self.opened = 0
        self._sweep_timer: asyncio.TimerHandle | None = None
        self._announcements: set[asyncio.Task[None]] = set()

    def adopt(self, link: Link, peer: str, certificate: dict[str, Any] | None) -> Connection:
        setup = self.setup
        channel = Channel(link, self.dispatcher, peer, setup.liveness.limits, setup.protocol)
        connection = Connection(channel, self.driver, setup.options, setup.completions, certificate)
        connection._watchers.append(self._on_change)
        self.connections[connection] = Pulse(channel)
        self.opened += 1
        if self._sweep_timer is None:
            self._sweep_timer = self.driver.later(setup.liveness.period, self._sweep)
        if setup.on_connect or setup.on_disconnect:
            announcement = self.driver.spawn(self._announce(connection))
            self._announcements.add(announcement)
            announcement.add_done_callback(self._announcements.discard)
        return connection

    async def close(self, timeout: float) -> None:
        """Closes the connections within `timeout`, then ends all that is left running."""
        await asyncio.gather(*(connection.close(timeout) for connection in list(self.connections)))
        await _settle(self._announcements)
        for task in self.driver.tasks:
            task.cancel()
        await _settle(self.driver.tasks | self.dispatcher.tasks.close())
        await _settle(self._announcements)  # Of a connection that opened as its dial was cancelled.
        if self._sweep_timer is not None:
            self._sweep_timer.cancel()
        self.driver.stop()
        self.setup.release_threads(0)

    def _on_change(self, connection: Connection) -> None:
        if connection.closed:
            del self.connections[connection]
            if isinstance(connection.close_reason, ProtocolError):
                log.warning("Closed the connection with %s: %s", connection.peer, connection.close_reason)

    def _sweep(self) -> None:
        rules, now = self.setup.liveness, monotonic()
        self._sweep_timer = self.driver.later(rules.period, self._sweep) if self.connections else None
        for connection, pulse in list(self.connections.items()):
            channel = connection._channel
            channel.trim()
            if not connection.closed and (reason := pulse.check(rules, now)):
                log.info("Closing the connection with %s: %s", connection.peer, reason)
                channel.close(reason)

    async def _announce(self, connection: Connection) -> None:
        await self._notify(self.setup.on_connect, connection)
        await connection.wait_closed()
        await self._notify(self.setup.on_disconnect, connection)

    async def _notify(self, listeners: list[Callable[[Connection], Any]], connection: Connection) -> None:
        for listener in listeners:
            try:
                if inspect.iscoroutinefunction(listener):
                    result = listener(connection)
                else:
                    result = await asyncio.wrap_future(self.setup.router.executor.call(listener, connection))
                if inspect.isawaitable(result):
                    await result
            except Exception:
                log.exception("%r failed for the connection with %s", listener, connection.peer)


async def _settle(tasks: set[asyncio.Task[Any]]) -> None:
    if others := tasks - {asyncio.current_task()}:
        await asyncio.wait(others, timeout=_CLEANUP_TIME)


def endpoint_counts(setup: Setup, hosts: list[Host]) -> dict[str, Any]:
    """The fields of `EndpointStats`."""
    outcomes = [host.dispatcher.outcomes for host in hosts]
    executors = list(setup.router.executors)
    return {
        "connections": sum(len(host.connections) for host in hosts),
        "connections_opened": sum(host.opened for host in hosts),
        "requests": {name: sum(each[name] for each in outcomes) for name in OUTCOMES},
        "requests_in_flight": sum(host.dispatcher.active for host in hosts),
        "executor_running": sum(executor.running for executor in executors),
        "executor_queued": sum(executor.queued for executor in executors),
    }
