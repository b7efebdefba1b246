"""The client for threads."""

import os
import weakref
from threading import Lock
from typing import Self, Unpack, cast

from bolt.background import BackgroundLoop
from bolt.client.base import BaseClient, ClientSettings, ClientTarget, Sessions, plan_for
from bolt.client.session import Plan, Session
from bolt.sofarpc.callers import BlockingServiceCaller
from bolt.sofarpc.declarations import key_of
from bolt.transport._socket_link import SocketLink
from bolt.transport.connection import CLOSE_TIMEOUT

_THREAD_EXIT = 0.1


class Client(BlockingServiceCaller, BaseClient):
    """`AsyncClient`'s surface, blocking. Any number of threads can share one, and it survives a fork.

    Callers do their own I/O. A background thread dials, sends heartbeats and serves the peer's requests.
    """

    _sessions: "_ThreadSessions"

    def __init__(self, target: ClientTarget, **settings: Unpack[ClientSettings]) -> None:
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
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _ThreadSessions(Sessions):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._lock = Lock()
        self._running: _Running | None = None
        _all_sessions.add(self)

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
            self.closed, self.target = True, None
        if self._running is not None:
            if self._running.finalizer.detach():
                self._running.stop(timeout)
            self._running.background.join()
            self.plan.setup.release_threads(_THREAD_EXIT)

    def forget_parent(self) -> None:
        """In a forked child: the sockets and the loop are the parent's, and its thread did not come along."""
        if self._running is not None:
            self._running.finalizer.detach()
            for connection in self._running.session.host.connections:
                cast(SocketLink, connection._channel.link).disown()
        self._lock, self._running, self.target = Lock(), None, None


class _Running:
    """A session on its background loop. It ends, at the latest, when its owner is dropped."""

    def __init__(self, owner: _ThreadSessions) -> None:
        self.background = BackgroundLoop("bolt-client")
        self.session = Session(owner.plan, self.background.loop, threaded=True)
        self.finalizer = weakref.finalize(owner, self.stop, CLOSE_TIMEOUT)
        self.finalizer.atexit = False

    def stop(self, timeout: float) -> None:
        self.background.stop_after(self.session.close(timeout))


_all_sessions: weakref.WeakSet[_ThreadSessions] = weakref.WeakSet()


def _forget_parents_sessions() -> None:
    for sessions in _all_sessions:
        sessions.forget_parent()


os.register_at_fork(after_in_child=_forget_parents_sessions)
