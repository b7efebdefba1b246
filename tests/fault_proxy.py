"""A relay on loopback that can stall, swallow, split, corrupt and reset traffic."""

import asyncio
import socket
from contextlib import suppress

from tests.support import HandServer, Wire


class FaultProxy(HandServer):
    """Set `swallow` or `mangle`, or call `stall`, `flow` and `reset`, at any time."""

    def __init__(self, upstream):
        super().__init__()
        self.swallow = False
        self.mangle = lambda data, to_server: [data]
        """Returns the pieces to send in place of `data`."""
        self.accepted = 0
        self._upstream = upstream.rsplit(":", 1)
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._relays = set()

    def stall(self):
        self._flowing.clear()

    def flow(self):
        self._flowing.set()

    def reset(self):
        for relay in self._relays:
            relay.cancel()

    def _add(self, reader, writer):
        self.accepted += 1
        relay = asyncio.create_task(self._relay(Wire(reader, writer)))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)
        relay.add_done_callback(lambda _: writer.transport.abort())

    async def _relay(self, client):
        with suppress(OSError):
            server = Wire(*await asyncio.open_connection(*self._upstream))
            try:
                for wire in client, server:
                    wire.writer.get_extra_info("socket").setsockopt(
                        socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17
                    )
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._pump(client, server, True))
                    group.create_task(self._pump(server, client, False))
            finally:
                server.writer.transport.abort()

    async def _pump(self, source, sink, to_server):
        with suppress(OSError):
            while data := await source.reader.read(1 << 16):
                await self._flowing.wait()
                for piece in [] if self.swallow else self.mangle(data, to_server):
                    if sink.writer.is_closing():
                        return
                    sink.writer.write(piece)
                    await sink.writer.drain()
                    await asyncio.sleep(0)  # So that each piece is read by itself.
        if not self.swallow:
            sink.writer.close()

    async def __aexit__(self, *_):
        self._server.close()
        self.reset()
        await asyncio.gather(*self._relays, return_exceptions=True)
