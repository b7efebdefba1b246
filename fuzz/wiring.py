"""A server's real connections, over a transport in memory."""

import asyncio

import uvloop

from bolt._codec import decode_frame
from bolt._endpoint.host import Host
from bolt.transport._loop_link import LoopLink

REPLY, REQUEST, ONEWAY = range(3)
COMMAND_HEARTBEAT, COMMAND_REQUEST, COMMAND_REPLY = range(3)

# Room for reading follows the bytes that have arrived, from this much on.
FIRST_READ = 2048


class Wire(asyncio.Transport):
    """The peer's end of one connection."""

    def __init__(self, host):
        super().__init__()
        self._host, self._written, self._sent = host, bytearray(), 0
        self._reading, self._closing = True, False
        self._link = LoopLink(host.driver, self._adopt)
        self._link.connection_made(self)

    def _adopt(self, link, certificate):
        self.connection = self._host.adopt(link, "fuzzer", certificate)

    async def send(self, data):
        while data and not self._closing:
            # From a callback, as a transport does: a handler's task cannot start within another task.
            read = self._host.driver.loop.create_future()
            self._host.driver.loop.call_soon(self._read, data, read)
            data = data[await read :]

    def _read(self, data, read):
        try:
            size = 0
            if self._reading and not self._closing:
                space = self._link.get_buffer(-1)
                assert 0 < len(space) <= FIRST_READ + 4 * self._sent, f"{len(space)} bytes of room"
                size = min(len(space), len(data))
                space[:size] = data[:size]
                self._sent += size
                self._link.buffer_updated(size)
            read.set_result(size)
        except BaseException as error:
            read.set_exception(error)

    async def receive(self):
        """The frames written since the last time, once every request is done."""
        await asyncio.sleep(0)
        while self._host.dispatcher.active or not (self._reading or self._closing):
            await asyncio.sleep(0)
        self.connection._channel.flush()
        data, frames, offset = bytes(self._written), [], 0
        self._written.clear()
        while offset < len(data):
            frame, size = decode_frame(data, offset)
            frames.append(frame)
            offset += size
        return frames

    def write(self, data):
        self._written += data

    def set_write_buffer_limits(self, high=None, low=None):
        pass

    def get_write_buffer_size(self):
        return 0

    def pause_reading(self):
        self._reading = False

    def resume_reading(self):
        self._reading = True

    def is_closing(self):
        return self._closing

    def close(self):
        if not self._closing:
            self._closing = True
            self._host.driver.soon(lambda: self._link.connection_lost(None))

    abort = close


class Rig:
    """Runs a server's handlers with no socket. An error that its loop has to log is a fault."""

    def __init__(self, server):
        self._loop, self._unhandled = uvloop.new_event_loop(), []
        self._loop.set_exception_handler(lambda _, context: self._unhandled.append(context))
        self._host = Host(server._setup, self._loop)

    def run(self, scenario, *arguments):
        """Runs `scenario(wire, *arguments)` on a new connection, and checks that it leaves nothing behind."""
        return self._loop.run_until_complete(self._run(scenario, arguments))

    async def _run(self, scenario, arguments):
        wire = Wire(self._host)
        try:
            result = await scenario(wire, *arguments)
        finally:
            wire.close()
            await asyncio.sleep(0)
        assert not self._unhandled, self._unhandled.pop()
        assert not self._host.connections
        assert not self._host.dispatcher.active
        return result
