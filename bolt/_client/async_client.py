"""The client for asyncio."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Self, Unpack

from bolt._client.base import BaseClient, ClientSettings, Sessions, client_config
from bolt._client.session import ClientConfig, Session
from bolt._endpoint.connection import CLOSE_TIMEOUT
from bolt._sofarpc.callers import AsyncServiceCaller
from bolt._sofarpc.declarations import key_of
from bolt._util import forks
from bolt.discovery import Target


class AsyncClient(AsyncServiceCaller, BaseClient):
    """Calls one address, a list of them, or the providers in a registry. It connects on first use.

    It runs in whichever event loop calls it, with connections of its own in each, which end with it.
    """

    _sessions: "_LoopSessions"

    def __init__(self, target: Target, **settings: Unpack[ClientSettings]) -> None:
        config = client_config(target, **settings)
        self._config, self._sessions = config.endpoint, _LoopSessions(config)
        super().__init__(self._sessions, config.endpoint.options)
        self._attach_tracers()

    async def connect(self, *services: type | str) -> None:
        """Opens the connections ahead of the first call. With a registry, those to `services`."""
        await self._sessions.current().connect([key_of(service) for service in services])

    async def close(self, timeout: float = CLOSE_TIMEOUT) -> None:
        """Delivers one-way messages for up to `timeout` seconds, and fails calls that await a reply."""
        await self._sessions.close(timeout)

    async def __aenter__(self) -> Self:
        self._sessions.reopen()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _LoopSessions(Sessions):
    def __init__(self, config: ClientConfig) -> None:
        super().__init__(config)
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[Session, AsyncGenerator[None, None]]] = {}
        forks.watch(self)

    def current(self) -> Session:
        self.require_open()
        loop = asyncio.get_running_loop()
        if known := self._by_loop.get(loop):
            return known[0]
        for ended in [other for other in list(self._by_loop) if other.is_closed()]:
            self._by_loop.pop(ended, None)
        session = Session(self.config, loop, threaded=False)
        lifetime = _lifetime(session)
        with suppress(StopIteration):
            lifetime.asend(None).send(None)
        self._by_loop[loop] = session, lifetime
        return session

    def all(self) -> list[Session]:
        return [session for session, _ in list(self._by_loop.values())]

    def reopen(self) -> None:
        if self.closed:
            self._by_loop, self.closed = {}, False
            self.forget_destinations()

    def forget_parent(self) -> object:
        inherited, self._by_loop = self._by_loop, {}
        self.forget_destinations()
        return inherited

    async def close(self, timeout: float) -> None:
        self.closed = True
        self.forget_destinations()
        for loop, (session, _) in list(self._by_loop.items()):
            if loop is asyncio.get_running_loop():
                await session.close(timeout)
            elif loop.is_running():
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(session.close(timeout), loop))


async def _lifetime(session: Session) -> AsyncGenerator[None, None]:
    """A loop finalizes a started generator when it shuts down, or when the generator's owner is dropped."""
    try:
        yield
    finally:
        await session.close(CLOSE_TIMEOUT)
