"""Makes bolt's calls from inside a handler, each with a deadline and headers of its own.

The handler's server runs in the caller's process, which leaves the measured server a core to itself.
"""

import asyncio
from contextlib import AsyncExitStack
from contextvars import copy_context
from itertools import count

import bolt
from bench.systems import HOST

_kept = AsyncExitStack()
_serial_numbers = count()


def _headers(query):
    return {"request-id": f"{next(_serial_numbers):016x}", "user-id": query.user_id}


def _timeout(query):
    """In a real chain, earlier hops have used up a different part of each call's time."""
    return 1 + query.id / 1000


async def _client_of(server):
    await _kept.enter_async_context(server)
    return await _kept.enter_async_context(bolt.AsyncClient(server.address))


async def open_fan_out(backend, service):
    """The callers are tasks of one long request, so `backend` is as busy as in a row without a handler."""
    server, started = bolt.Server(f"{HOST}:0"), asyncio.Future()

    @server.handler
    async def fan_out(_: str):
        started.set_result(copy_context())
        await asyncio.Future()

    (await _client_of(server)).submit("", timeout=3600)
    for variable, value in (await started).items():  # The callers inherit them, as the handler's tasks would.
        variable.set(value)
    return lambda query: (
        backend.with_options(timeout=_timeout(query), headers=_headers(query)).proxy(service).find(query)
    )


async def open_gateway(backend, service):
    """Each call is relayed by a request of its own. That takes long, so `backend` is mostly idle."""

    class Gateway(service):
        async def find(self, query):
            return await backend.with_options(headers=_headers(query)).proxy(service).find(query)

    server = bolt.Server(f"{HOST}:0")
    server.add(Gateway())
    client = await _client_of(server)
    return lambda query: client.with_options(timeout=_timeout(query)).proxy(service).find(query)
