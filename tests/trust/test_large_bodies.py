"""Large `bytes` values, which reach the socket in pieces that refer to the caller's own object."""

import asyncio
import random
from dataclasses import dataclass

import pytest

import bolt
from bolt import hessian
from tests.support import PATIENCE, both_clients

SPLICED, CHUNK = 512 * 1024, 65535
NOISE = random.Random(0).randbytes(17 << 20)


@dataclass
class Parcel:
    before: str
    first: bytes
    between: list[int]
    second: bytes


@bolt.service
class Post:
    async def echo(self, parcel: Parcel) -> Parcel:
        return parcel

    def reverse(self, data: bytes) -> bytes:
        return data[::-1]


def post_office(**options):
    server = bolt.Server("127.0.0.1:0", drain_timeout=0, **options)
    server.add(Post())

    @server.handler
    async def echo(data: bytes) -> bytes:
        return data

    return server


@pytest.mark.parametrize("dialect", [3, 4])
@pytest.mark.parametrize(
    "size", [SPLICED - 1, SPLICED, *(9 * CHUNK + rest for rest in (0, 1, 15, 16, 1023, 1024))]
)
def test_any_last_chunk_is_read_back(size, dialect):
    value = [NOISE[:size], "after"]
    assert hessian.loads(hessian.dumps(value, dialect=dialect), dialect=dialect) == value


@both_clients
@pytest.mark.parametrize("options", [{}, {"protocol": 2}, {"compression": "snappy"}], ids=str)
async def test_they_arrive_whole_among_other_values_and_calls(connect, contexts, options):
    parcel = Parcel("蚂蚁", NOISE[:SPLICED], list(range(1000)), NOISE[7 : 3 * SPLICED])
    async with (
        post_office(ssl=contexts[0]) as server,
        connect(server.address, ssl=contexts[1], timeout=PATIENCE, **options) as client,
    ):
        post = client.proxy(Post)
        calls = post.echo(parcel), client.invoke(b"small"), post.reverse(parcel.second), client.invoke(b"")
        assert await asyncio.gather(*calls) == [parcel, b"small", parcel.second[::-1], b""]


@pytest.mark.parametrize("serializer", ["hessian", "raw"])
async def test_more_than_the_socket_takes_at_once_keeps_its_order(serializer):
    bodies = [NOISE[start:] for start in range(4)]
    async with (
        post_office() as server,
        bolt.AsyncClient(server.address, timeout=PATIENCE, serializer=serializer) as client,
    ):
        assert await asyncio.gather(*map(client.invoke, bodies)) == bodies


async def test_a_buffer_that_can_change_is_copied_when_the_call_starts():
    buffer = bytearray(NOISE[: 2 * SPLICED])
    async with post_office() as server, bolt.AsyncClient(server.address, timeout=PATIENCE) as client:
        replies = client.submit(buffer), client.submit(memoryview(buffer))
        buffer[:] = bytes(len(buffer))
        assert await asyncio.gather(*replies) == [NOISE[: 2 * SPLICED]] * 2


async def test_the_pieces_count_against_the_frame_limit():
    limits = bolt.Limits(max_frame_size=2 * SPLICED)
    async with post_office() as server, bolt.AsyncClient(server.address, limits=limits) as client:
        with pytest.raises(bolt.SerializationError, match="max_frame_size"):
            await client.invoke(NOISE[: 2 * SPLICED])
