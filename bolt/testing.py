"""Helpers for your own tests."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bolt._core.engine import Scope, current_scope
from bolt._endpoint.context import Context, view_of
from bolt._server.server import Server
from bolt._util.background import in_background


@contextmanager
def serve(*services: object, server: Server | None = None) -> Iterator[Server]:
    """Serves fakes on a free loopback port, from a thread of its own, so that either client can call them.

    Calls cross a real socket and are really serialized. Pass `server` to choose its options or add handlers.
    """
    server = server or Server("127.0.0.1:0", drain_timeout=0)
    for service in services:
        server.add(service)
    with in_background(server, "bolt-testing"):
        yield server


@contextmanager
def context(
    *,
    peer: str = "127.0.0.1:0",
    headers: Mapping[str, str] | None = None,
    baggage: Mapping[str, str] | None = None,
    timeout: float | None = None,
    connection: Any = None,
) -> Iterator[Context]:
    """Makes `bolt.context()` return a made-up request, for calling a handler directly."""
    made_up = Scope(peer, headers, baggage, timeout, connection)
    token = current_scope.set(made_up)
    try:
        yield view_of(made_up)
    finally:
        current_scope.reset(token)
