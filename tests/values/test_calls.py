"""Serializers, Snappy and dialects in real calls."""

import asyncio
import math
import random
from contextlib import AsyncExitStack

import pytest
from google.protobuf.wrappers_pb2 import StringValue

import bolt
from bolt import java
from tests.peers.demo import Item, Order, Status, sample_order


@bolt.service("values.Orders")
class Orders:
    async def ship(self, order: Order, extra: list[Item]) -> Order:
        order.status = Status.SHIPPED
        order.items += extra
        return order

    async def ratio(self, top: float) -> float:
        return top * math.inf

    async def shout(self, text: StringValue) -> StringValue:
        return StringValue(value=text.value.upper())


def echo_server(**options):
    server = bolt.Server("127.0.0.1:0", **options)

    @server.handler(Order)
    async def echo_order(order: Order) -> Order:
        return order

    @server.handler("java.lang.String")
    async def echo_text(text: str) -> str:
        return text

    @server.handler("[B")
    async def echo_bytes(data: bytes) -> bytes:
        return data

    return server


@pytest.mark.parametrize("compression", [None, "snappy"])
async def test_one_server_answers_each_serializer(compression):
    server = echo_server()
    server.add(Orders())
    extra = sample_order(300).items
    shipped = sample_order(2)
    shipped.status, shipped.items = Status.SHIPPED, shipped.items + extra
    async with server, bolt.AsyncClient(server.address, compression=compression) as client:
        for serializer in ("hessian", "json"):
            view = client.with_options(serializer=serializer)
            assert await view.proxy(Orders).ship(sample_order(2), extra) == shipped
            assert await view.invoke("蚂😀" * 1000) == "蚂😀" * 1000
        shout = client.with_options(serializer="protobuf").proxy(Orders).shout
        assert await shout(StringValue(value="hi" * 1000)) == StringValue(value="HI" * 1000)
        assert await client.with_options(serializer="raw").invoke(bytes(100_000)) == bytes(100_000)


async def test_what_json_cannot_hold_fails_that_call_alone():
    server = echo_server()
    server.add(Orders())
    async with server, bolt.AsyncClient(server.address, serializer="json") as client:
        for argument, message in [(math.nan, "JSON has no nan"), (1.0, "JSON has no inf")]:
            with pytest.raises(bolt.SerializationError, match=message):
                await client.proxy(Orders).ratio(argument)
        assert await client.invoke("still here") == "still here"


async def test_a_python_peer_on_the_other_dialect(dialect):
    server = echo_server(dialect=dialect)
    server.add(Orders())
    async with server, bolt.AsyncClient(server.address, dialect=7 - dialect) as client:
        with pytest.raises(bolt.SerializationError, match="dialect"):
            await client.invoke(sample_order(1))
        with pytest.raises(bolt.SerializationError, match="dialect"):
            await client.proxy(Orders).ship(sample_order(1), [])


async def test_a_java_peer_on_the_other_dialect(java_server, dialect):
    async with bolt.AsyncClient(java_server.address(), dialect=7 - dialect) as client:
        with pytest.raises(bolt.SerializationError, match="dialect"):
            await client.invoke(sample_order(1))


async def test_one_process_calls_java_in_both_dialects(jvm_for):
    value = [0.001, 12.25, 2**31 - 1, sample_order(2)]
    async with AsyncExitStack() as stack:
        calls = []
        for dialect in (3, 4):
            server = stack.enter_context(jvm_for(dialect).new("peer.BareServer"))
            client = await stack.enter_async_context(bolt.AsyncClient(server.address(), dialect=dialect))
            calls.append(client.invoke(value))
        assert await asyncio.gather(*calls) == [value, value]


async def test_java_reads_the_class_that_the_frame_names(java_server, dialect):
    async with bolt.AsyncClient(java_server.address(), dialect=dialect) as client:
        for value in (
            1,
            2**64,
            java.Int(1),
            0.5,
            b"",
            (1,),
            {1},
            {},
            Status.NEW,
            sample_order(1).created,
            KeyError(),
        ):
            assert await client.invoke(value, class_name="peer.ClassOf") == java.class_name_of(value)


async def test_snappy_to_java(java_server, dialect):
    async with bolt.AsyncClient(java_server.address(), dialect=dialect, compression="snappy") as client:
        for value in ("", "small", "蚂蚁" * 100_000, random.Random(0).randbytes(100_000), sample_order(500)):
            assert await client.invoke(value, class_name="peer.Echo") == value


async def test_snappy_from_java(jvm, dialect):
    async with echo_server(dialect=dialect) as server:
        with jvm.new("peer.BareClient", address=server.address, snappy=True) as client:
            for text in ("small", "蚂蚁" * 100_000):
                reply = await asyncio.to_thread(client.invoke, value=text, type="java.lang.String")
                assert reply["value"] == text


async def test_a_java_peer_without_that_snappy_serializer(java_server, dialect):
    options = {"serializer": "json", "compression": "snappy", "dialect": dialect}
    async with bolt.AsyncClient(java_server.address(), **options) as client:
        with pytest.raises(bolt.SerializationError, match=r"(?i)snappy"):
            await client.invoke("hello")
