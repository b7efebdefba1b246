"""What the tests against Java share."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bolt._codec import decode_frame
from tests.fault_proxy import FaultProxy

both_dialects = pytest.mark.parametrize("dialect", [3, 4])
replying_styles = pytest.mark.parametrize("style", ["sync", "future", "callback"])


class InThread:
    """A Java object whose methods are awaited, so that Java can call a server on the test's own loop."""

    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        return lambda **arguments: asyncio.to_thread(getattr(self._target, name), **arguments)


@asynccontextmanager
async def java_caller(jvm, class_name, address, **options):
    caller = InThread(await asyncio.to_thread(jvm.new, class_name, address=address, **options))
    try:
        yield caller
    finally:
        await caller.close()


class Tap(FaultProxy):
    """Relays one connection, and shows the frames that have passed in each direction."""

    def __init__(self, upstream):
        super().__init__(upstream)
        self._streams = {True: b"", False: b""}
        self.mangle = self._keep

    @property
    def to_server(self):
        return _frames(self._streams[True])

    @property
    def to_client(self):
        return _frames(self._streams[False])

    def _keep(self, data, to_server):
        self._streams[to_server] += data
        return [data]


def has_crc(frame):
    return (frame.protocol, frame.version, frame.switches & 1) == (2, 2, 1)


def _frames(data):
    frames = []
    while decoded := decode_frame(data):
        frames.append(decoded[0])
        data = data[decoded[1] :]
    return frames
