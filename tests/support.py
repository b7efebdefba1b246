"""Servers, clients and raw sockets for tests of the engine."""

import asyncio
import functools
import inspect
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import pytest

import bolt
from bolt import hessian
from bolt._codec import Frame, decode_frame, encode_frame

STRING = "java.lang.String"
REPLY, REQUEST, ONEWAY = 0, 1, 2
PATIENCE = 20


def server_with(handler=None, address="127.0.0.1:0", **options):
    """A server whose handler takes strings, and echoes them unless one is given."""

    async def echo(request):
        return request

    server = bolt.Server(address, **{"drain_timeout": 0} | options)
    server.handler(STRING)(handler or echo)
    return server


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return f"127.0.0.1:{sock.getsockname()[1]}"


async def until(condition):
    """Waits for a state that has no event of its own."""
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.002)


def until_blocking(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Threaded:
    """Gives `bolt.Client` the face of `bolt.AsyncClient`, with a thread a call, so one test covers both."""

    def __init__(self, target, pool):
        self._target, self._pool = target, pool

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if name in ("with_options", "proxy", "method"):
            return lambda *args, **kwargs: Threaded(member(*args, **kwargs), self._pool)
        if name == "submit":
            return lambda *args, **kwargs: asyncio.wrap_future(member(*args, **kwargs))
        if name in ("handler", "add", "on_connect", "on_disconnect", "stats") or not callable(member):
            return member
        return Threaded(member, self._pool)

    async def __call__(self, *args, **kwargs):
        call = functools.partial(self._target, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._pool, call)


@asynccontextmanager
async def blocking_client(target, **options):
    with ThreadPoolExecutor(128) as pool:
        client = Threaded(bolt.Client(target, **options), pool)
        try:
            yield client
        finally:
            await client.close()


both_clients = pytest.mark.parametrize(
    "connect", [bolt.AsyncClient, blocking_client], ids=["async", "blocking"]
)


def both_kinds(body):
    """`body`, a plain function, as a `def` and as an `async def` handler."""

    async def asynchronous(request):
        result = body(request)
        return await result if inspect.isawaitable(result) else result

    return {"def": body, "async": asynchronous}


def request(id, value="hello", **fields):
    return Frame(
        **{"type": REQUEST, "command": 1, "class_name": STRING.encode(), "timeout": 10_000} | fields,
        id=id,
        body=hessian.dumps(value),
    )


def reply(id, value, **fields):
    return Frame(REPLY, 2, id, class_name=STRING.encode(), body=hessian.dumps(value), **fields)


def heartbeat(id, **fields):
    return Frame(REQUEST, 0, id, **fields)


class Wire:
    """One end of a socket that speaks in frames, for playing a peer by hand."""

    def __init__(self, reader, writer):
        self.reader, self.writer, self._data = reader, writer, b""

    def send(self, *frames):
        self.writer.write(
            b"".join(each if isinstance(each, bytes) else encode_frame(each) for each in frames)
        )

    async def receive(self):
        """The next frame but for a client's offer of features, or None at the end of the stream."""
        frame = await self.receive_any()
        return await self.receive_any() if frame and b"bolt.offer" in frame.header else frame

    async def receive_any(self):
        while not (decoded := decode_frame(self._data)):
            try:
                more = await asyncio.wait_for(self.reader.read(1 << 20), PATIENCE)
            except ConnectionError:
                more = b""
            if not more:
                return None
            self._data += more
        frame, size = decoded
        self._data = self._data[size:]
        return frame

    async def close(self):
        self.writer.transport.abort()
        with suppress(OSError):
            await self.writer.wait_closed()


@asynccontextmanager
async def wire_to(address):
    host, port = address.rsplit(":", 1)
    wire = Wire(*await asyncio.open_connection(host, int(port)))
    try:
        yield wire
    finally:
        await wire.close()


class HandServer:
    """Accepts connections as `Wire`s."""

    def __init__(self, address="127.0.0.1:0"):
        self.address, self.wires, self._new = address, [], asyncio.Queue()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._add, "127.0.0.1", int(self.address.split(":")[1]))
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def _add(self, reader, writer):
        self.wires.append(Wire(reader, writer))
        self._new.put_nowait(self.wires[-1])

    async def accept(self):
        return await asyncio.wait_for(self._new.get(), PATIENCE)

    async def __aexit__(self, *_):
        self._server.close()
        for wire in self.wires:
            await wire.close()
