"""An open connection, as users see it from either end."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from bolt._connection import Channel
from bolt._driver import Driver
from bolt._endpoint.executor import Executor
from bolt._endpoint.sockets import describe_loss
from bolt._sofarpc.callers import AsyncServiceCaller, BlockingServiceCaller
from bolt.calls._call import Call, Origin, Target
from bolt.calls._options import Options
from bolt.errors import BoltError, ConnectionLostError

CLOSE_TIMEOUT = 5.0
_RETIRE_POLL = 0.01  # A rare wait, which would otherwise cost every reply a test.


class Connection(AsyncServiceCaller):
    """Calls the other end over this one socket. From a thread, use `blocking`.

    Attributes:
        peer: The other end's address.
        certificate: Its verified TLS certificate, as `ssl.SSLSocket.getpeercert` gives it, or None.
        attributes: Yours, for whatever belongs to this connection.
    """

    def __init__(
        self,
        channel: Channel,
        driver: Driver,
        options: Options,
        completions: Executor,
        certificate: dict[str, Any] | None,
    ) -> None:
        origin = Origin()
        origin.target, origin.completions = _OneChannel(driver, channel), completions
        super().__init__(origin, options)
        channel.owner = self
        self.peer = channel.peer
        self.certificate = certificate
        self.attributes: dict[Any, Any] = {}
        self._channel = channel
        self._driver = driver
        self._opened_at = channel.last_read
        self._watchers: list[Callable[[Connection], None]] = []

    def __repr__(self) -> str:
        return f"<Connection to {self.peer}{', closed' if self.closed else ''}>"

    @property
    def blocking(self) -> BlockingServiceCaller:
        """The same calling methods, for `def` handlers and other threads."""
        return BlockingServiceCaller(self._origin, self._options)

    @property
    def closed(self) -> bool:
        return self._channel.error is not None

    @property
    def close_reason(self) -> BoltError | None:
        return self._channel.error

    async def wait_closed(self) -> None:
        if self._driver.on_loop():
            await asyncio.shield(self._channel.link.closed)
        else:
            await self._on_its_loop(self.wait_closed)

    async def close(self, timeout: float = CLOSE_TIMEOUT) -> None:
        """Delivers what was sent, for up to `timeout` seconds, and fails the calls that wait for a reply."""
        if not self._driver.on_loop():
            return await self._on_its_loop(partial(self.close, timeout))
        channel = self._channel
        reason = ConnectionLostError("the connection was closed at this end")
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    if channel.sent_oneway and not self.closed and timeout > 0:
                        # The answer shows that the peer has read them. Closing could discard them.
                        with suppress(BoltError):
                            await self._ping_through(timeout)
                    channel.close(reason, flush=True)
                    await self.wait_closed()
        finally:
            channel.close(reason)
            channel.link.close(False)

    async def _on_its_loop(self, step: Callable[[], Coroutine[Any, Any, None]]) -> None:
        # A blocking client's connections live on its background loop, which ends once they have closed.
        if not self._channel.link.closed.done():
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(step(), self._driver.loop))

    def _loss(self, cause: object) -> ConnectionLostError:
        """The error for a connection that the peer or the network has ended."""
        channel, text = self._channel, describe_loss(cause)
        if channel.flushed and channel.last_read == self._opened_at and self.certificate is None:
            # A TLS server hangs up on plaintext without a word.
            text += "; it never answered, so if it expects TLS, see the ssl setting"
        return ConnectionLostError(text)

    async def _ping_through(self, timeout: float) -> None:
        # In a task of its own, out of reach of the deadline of any handler that is closing.
        await self._driver.spawn(self.ping(timeout=timeout))

    def _retire(self) -> None:
        """Takes no more calls, and closes when those in flight are done."""
        if not self._channel.retiring and not self.closed:
            self._channel.retire()
            self._tell_watchers()
            self._close_when_done()

    def _close_when_done(self) -> None:
        if self.closed:
            return
        if self._channel.in_flight or self._channel.requests:
            self._driver.later(_RETIRE_POLL, self._close_when_done)
        else:
            self._driver.spawn(self.close())

    def _tell_watchers(self) -> None:
        for watcher in self._watchers:
            watcher(self)


class _OneChannel(Target):
    def __init__(self, driver: Driver, channel: Channel) -> None:
        super().__init__(driver)
        self.channels = (channel,)

    def place(self, call: Call) -> None:
        call.send(self.channels[0])
