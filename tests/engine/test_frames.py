"""What a server does with the bytes that it is sent."""

import asyncio
import struct
import tracemalloc

import pytest

import bolt
from bolt import hessian
from bolt._codec import Frame, decode_frame, encode_frame
from tests.engine.test_codec import VECTORS
from tests.support import REQUEST, STRING, heartbeat, request, server_with, until, wire_to

GOOD = encode_frame(request(1))
CHECKED = encode_frame(request(1, protocol=2, version=2, switches=1))


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
async def test_captured_requests_get_javas_replies(vector):
    async def handler(text):
        if text == "boom":
            raise ValueError(text)
        return None if text == "null" else text

    server = server_with(handler)
    server.handler("demo.Order")(handler)
    async with server, wire_to(server.address) as wire:
        wire.send(bytes.fromhex(vector["request"]))
        if not vector["reply"]:
            await until(lambda: server.stats().requests["ok"])
            wire.send(heartbeat(77))
            assert (await wire.receive()).id == 77
            return
        ours, javas = await wire.receive(), decode_frame(bytes.fromhex(vector["reply"]))[0]
    if javas.status:
        ours, javas = (
            frame._replace(body=hessian.loads(frame.body).class_name, switches=0) for frame in (ours, javas)
        )
    assert ours == javas


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "unknown protocol 71"),
        (b"\x16\x03\x01", "speaks TLS"),
        (b"\x02\x07\x01", "unknown version 7"),
        (b"\x01\x09", "unknown frame type 9"),
        (GOOD[:14] + struct.pack(">hhi", -1, 0, 0), "negative length"),
        (GOOD[:14] + struct.pack(">hhi", 0, -2, 0), "negative length"),
        (GOOD[:14] + struct.pack(">hhi", 0, 0, -(2**31)), "negative length"),
        (GOOD[:14] + struct.pack(">hhi", 0, 0, 2**31 - 1), "max_frame_size"),
        (CHECKED[:-1] + b"\0", "bad CRC"),
    ],
)
async def test_a_broken_frame_closes_its_connection_alone(data, cause, caplog):
    async with server_with() as server, bolt.AsyncClient(server.address) as other:
        await other.invoke("before")
        async with wire_to(server.address) as wire:
            wire.send(heartbeat(5), data)
            assert (await wire.receive()).id == 5
            assert await wire.receive() is None
        assert await other.invoke("after") == "after"
        assert other.stats().reconnects == 0
    (record,) = caplog.records
    assert cause in record.getMessage()


async def test_each_answer_has_its_requests_framing():
    framings = [(1, 0, 0), (2, 1, 1), (2, 2, 1), (2, 2, 0)]
    async with server_with() as server, wire_to(server.address) as wire:
        for protocol, version, switches in framings * 2:
            for make in request, heartbeat:
                wire.send(make(-5, protocol=protocol, version=version, switches=switches))
                answer = await wire.receive()
                assert (answer.id, answer.protocol, answer.version, answer.switches) == (
                    -5,
                    protocol,
                    version,
                    switches,
                )


async def test_an_unknown_command_or_serializer_fails_that_request_alone():
    async with server_with() as server, wire_to(server.address) as wire:
        wire.send(Frame(REQUEST, 42, 1), request(2, serializer=33), request(3))
        assert [(await wire.receive()).status for _ in range(3)] == [0x12, 0x12, 0]


async def test_memory_follows_what_has_arrived_and_is_given_back():
    limits = bolt.Limits(frame_timeout=0.5)
    async with (
        server_with(limits=limits) as server,
        bolt.AsyncClient(server.address, limits=limits) as client,
    ):
        await client.invoke("warm")
        tracemalloc.start()
        try:
            async with wire_to(server.address) as wire:
                wire.send(GOOD[:14] + struct.pack(">hhi", 0, 0, 60 << 20), b"x" * 5000)
                assert await wire.receive() is None
            assert tracemalloc.get_traced_memory()[1] < 2 << 20
            await client.invoke("x" * (20 << 20), timeout=30)
            await until(lambda: tracemalloc.get_traced_memory()[0] < 1 << 20)
        finally:
            tracemalloc.stop()


async def test_a_peers_text_cannot_forge_a_log_line(caplog):
    def fail(text):
        raise ValueError(text)

    forged = "x\nERROR forged\r\x1b[2J\u2028"
    async with server_with(fail) as server, bolt.AsyncClient(server.address) as client:
        await asyncio.gather(
            *(client.invoke(forged, class_name=name) for name in (STRING, forged)), return_exceptions=True
        )
    assert caplog.text.count("forged") == 2
    assert not any(line.startswith("ERROR forged") for line in caplog.text.splitlines())
    assert "\x1b[2J" not in caplog.text


@pytest.mark.parametrize(("ours", "theirs"), [(3, 4), (4, 3)])
async def test_a_peer_on_the_other_dialect_is_told_so_in_its_own(ours, theirs):
    async with server_with(dialect=ours) as server, wire_to(server.address) as wire:
        wire.send(request(1)._replace(body=hessian.dumps({"key": [0.5]}, dialect=theirs)))
        assert "`dialect` setting" in hessian.loads((await wire.receive()).body, dialect=theirs).message
