"""The floor: the body's bytes echoed by a bare uvloop protocol, with no framing, encoding or deadline."""

import asyncio
import socket
from collections import deque
from functools import partial
from itertools import cycle

import uvloop

from bench.systems import HOST


class Echo(asyncio.Protocol):
    def connection_made(self, transport):
        self.write = transport.write

    def data_received(self, data):
        self.write(data)


class Caller(asyncio.BufferedProtocol):
    """Replies come in order and have one size, so a buffer of a whole number of them never splits one."""

    def __init__(self, size):
        self.size = size
        self.buffer = memoryview(bytearray(size * max(1, 65536 // size)))
        self.start = self.end = 0
        self.waiters = deque()
        self.create_future = asyncio.get_running_loop().create_future

    def connection_made(self, transport):
        self.write = transport.write

    def call(self, body):
        self.write(body)
        self.waiters.append(waiter := self.create_future())
        return waiter

    def get_buffer(self, _):
        return self.buffer[self.end :]

    def buffer_updated(self, count):
        self.end += count
        while (stop := self.start + self.size) <= self.end:
            self.waiters.popleft().set_result(bytes(self.buffer[self.start : stop]))
            self.start = stop
        if self.start == self.end:
            self.start = self.end = 0


def serve(port, workload, loop="uvloop", connections=1):
    async def main():
        server = await asyncio.get_running_loop().create_server(Echo, HOST, port, backlog=1024)
        await server.serve_forever()

    (uvloop if loop == "uvloop" else asyncio).run(main())


async def connect(ports, workload, loop=None, connections=1):
    size = len(workload.requests[0])
    open_one = partial(asyncio.get_running_loop().create_connection, partial(Caller, size), HOST, *ports)
    calls = [(await open_one())[1].call for _ in range(connections)]
    turns = cycle(calls)
    return calls[0] if connections == 1 else lambda body: next(turns)(body)


def connect_threads(ports, workload, threads):
    def open_one():
        connection = socket.create_connection((HOST, *ports))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

        def call(body):
            connection.sendall(body)
            return connection.recv(len(body), socket.MSG_WAITALL)

        return call

    return [open_one() for _ in range(threads)]
