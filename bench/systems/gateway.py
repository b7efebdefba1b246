"""Makes bolt's calls from inside a handler, as a service in the middle of a chain does.

The gateway runs in its caller's process, which leaves the measured server a core to itself.
"""

from contextlib import AsyncExitStack
from itertools import count

import bolt
from bench.systems import HOST

_kept = AsyncExitStack()


async def open_gateway(backend, service):
    """Gives a function whose lookups reach `backend`, each with a deadline and headers of its own."""
    serial_numbers = count()

    class Gateway(service):
        async def find(self, query):
            headers = {"request-id": f"{next(serial_numbers):016x}", "user-id": query.user_id}
            return await backend.with_options(headers=headers).proxy(service).find(query)

    server = bolt.Server(f"{HOST}:0")
    server.add(Gateway())
    await _kept.enter_async_context(server)
    client = bolt.AsyncClient(server.address)

    def find(query):
        # In a real chain, earlier hops have used up a different part of each call's time.
        return client.with_options(timeout=1 + query.id / 1000).proxy(service).find(query)

    return find
