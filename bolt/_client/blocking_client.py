"""The client for threads."""

import atexit
import time
import weakref
from threading import RLock
from typing import Self, Unpack, cast

from bolt._client.base import BaseClient, ClientSettings, Sessions, plan_for
from bolt._client.session import Plan, Session
from bolt._endpoint.connection import CLOSE_TIMEOUT
from bolt._sofarpc.callers import BlockingServiceCaller
from bolt._sofarpc.declarations import key_of
from bolt._util import forks
from bolt._util.background import BackgroundLoop
from bolt.discovery import Target
from bolt.transport._socket_link import SocketLink

_THREAD_EXIT = 0.1
_FLUSH_AT_EXIT = 0.5


class Client(BlockingServiceCaller, BaseClient):
    """`AsyncClient`'s surface, blocking. Any number of threads can share one, and it survives a fork.

    Callers do their own I/O. A background thread dials, sends heartbeats and serves the peer's requests.
    """

    _sessions: "_ThreadSessions"

    def __init__(self, target: Target, **settings: Unpack[ClientSettings]) -> None:
        plan = plan_for(target, **settings)
        self._setup, self._sessions = plan.setup, _ThreadSessions(plan)
        super().__init__(self._sessions, plan.setup.options)
        self._attach_tracers()

    def connect(self, *services: type | str) -> None:
        """Opens the connections ahead of the first call. With a registry, those to `services`."""
        keys = [key_of(service) for service in services]
        running = self._sessions.running()
        running.background.run(running.session.connect(keys))

    def close(self, timeout: float = CLOSE_TIMEOUT) -> None:
        """Delivers one-way messages for up to `timeout` seconds, and fails calls that await a reply."""
        self._sessions.close(timeout)

    def __enter__(self) -> Self:
        self._sessions.reopen()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _ThreadSessions(Sessions):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._lock = RLock()  # A signal handler may close the client.
        self._running: _Running | None = None
        forks.watch(self)

    def running(self) -> "_Running":
        with self._lock:
            self.require_open()
            if self._running is None:
                self._running = _Running(self)
            return self._running

    def current(self) -> Session:
        self.require_open()
        return (self._running or self.running()).session

    def all(self) -> list[Session]:
        return [self._running.session] if self._running else []

    def close(self, timeout: float) -> None:
        with self._lock:
            self.closed, running = True, self._running
            self.forget_targets()
        if running is not None:
            if running.finalizer.detach():
                running.stop(timeout)
            running.background.join()
            self.plan.setup.release_threads(_THREAD_EXIT)

    def reopen(self) -> None:
        with self._lock:
            if self.closed:
                self._running, self.closed = None, False
                self.forget_targets()

    def forget_parent(self) -> object:
        inherited, self._lock, self._running = self._running, RLock(), None
        self.forget_targets()
        if inherited is not None:
            inherited.finalizer.detach()
            for link in inherited.links():
                link.disown()
        return inherited


class _Running:
    """A session on its background loop. It ends, at the latest, when its owner is dropped."""

    def __init__(self, owner: _ThreadSessions) -> None:
        self.background = BackgroundLoop("bolt-client")
        self.session = Session(owner.plan, self.background.loop, threaded=True)
        self.finalizer = weakref.finalize(owner, self.stop, CLOSE_TIMEOUT)
        self.finalizer.atexit = False
        _all_running.add(self)

    def links(self) -> list[SocketLink]:
        return [cast(SocketLink, each._channel.link) for each in list(self.session.host.connections)]

    def stop(self, timeout: float) -> None:
        self.background.stop_after(self.session.close(timeout))


_all_running: weakref.WeakSet[_Running] = weakref.WeakSet()


@atexit.register
def _flush_unclosed_clients() -> None:
    """A one-way call returns before the last of its bytes have left, and a script may end right there."""
    deadline = time.monotonic() + _FLUSH_AT_EXIT
    links = [link for running in list(_all_running) if running.finalizer.alive for link in running.links()]
    while any(link.unsent() for link in links) and time.monotonic() < deadline:
        time.sleep(0.002)
