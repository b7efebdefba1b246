"""A SOFABolt client calls bolt's server."""

import asyncio
import threading

import pytest

import bolt
from tests.interop.support import Tap, both_dialects, has_crc, java_caller, replying_styles
from tests.peers.demo import Order, Status, sample_order
from tests.peers.jvm import JavaError
from tests.support import both_kinds, server_with, until

HEARTBEAT = 0
PROTOCOLS = [{"protocol": 1}, {"protocol": 2}, {"protocol": 2, "crc": True}]
either_kind = pytest.mark.parametrize("kind", ["def", "async"])


def java_client(jvm, address, **options):
    return java_caller(jvm, "peer.BareClient", address, **options)


@replying_styles
@either_kind
async def test_every_call_style(jvm, style, kind):
    handler = both_kinds(lambda text: text.upper())[kind]
    async with server_with(handler) as server, java_client(jvm, server.address) as client:
        assert await client.invoke(value="a 张伟 🙂", style=style) == {
            "type": "java.lang.String",
            "value": "A 张伟 🙂",
        }


@pytest.mark.parametrize("options", PROTOCOLS, ids=str)
async def test_a_oneway_gets_no_reply(jvm, options):
    received = asyncio.Queue()
    async with server_with(received.put) as server, Tap(server.address) as tap:
        async with java_client(jvm, tap.address, **options) as client:
            await client.invoke(value="one-way", style="oneway")
            assert await received.get() == "one-way"
            await client.invoke(value="two-way")
        assert [frame.id for frame in tap.to_client] == [tap.to_server[1].id]


@both_dialects
async def test_an_order_arrives_as_dataclasses_and_returns_as_java_classes(jvm, dialect):
    server = server_with(dialect=dialect)

    @server.handler(Order)
    async def ship(order: Order) -> Order:
        assert order == sample_order(10)
        order.status = Status.SHIPPED
        return order

    order = jvm.call("demo.Order.sample", items=10)
    async with server, java_client(jvm, server.address) as client:
        reply = await client.invoke(value=order, type="demo.Order")
    assert reply == {"type": "demo.Order", "value": order | {"status": "SHIPPED"}}


@both_dialects
async def test_an_echo_keeps_java_classes(jvm, dialect):
    values = {
        "java.lang.Integer": 5,
        "java.lang.Long": 5,
        "java.lang.Double": 0.001,
        "java.math.BigDecimal": "1234.50",
        "java.util.Date": 1_700_000_000_123,
        "java.util.HashMap": {"k": [1, None]},
        "[B": "AAEC",
    }
    server = server_with(dialect=dialect)
    for class_name in values:
        server.handler(class_name)(lambda request: request)
    async with server, java_client(jvm, server.address) as client:
        for class_name, value in values.items():
            assert await client.invoke(value=value, type=class_name) == {"type": class_name, "value": value}


async def test_each_client_is_answered_in_its_own_protocol_after_idling(jvm):
    async def idle_then_call(options):
        async with Tap(server.address) as tap, java_client(jvm, tap.address, **options) as client:
            await client.connect(heartbeatMs=30)
            await until(lambda: sum(frame.command == HEARTBEAT for frame in tap.to_client) > 3)
            assert (await client.invoke(value="hello"))["value"] == "hello"
            assert tap.accepted == 1
            requests = {frame.id: frame for frame in tap.to_server}
            for reply in tap.to_client:
                assert (reply.protocol, reply.version) == (
                    requests[reply.id].protocol,
                    requests[reply.id].version,
                )
            [reply] = [frame for frame in tap.to_client if frame.command != HEARTBEAT]
            return reply.protocol, has_crc(reply)

    async with server_with() as server:
        assert await asyncio.gather(*map(idle_then_call, PROTOCOLS)) == [(1, False), (2, False), (2, True)]


@pytest.mark.parametrize("options", PROTOCOLS, ids=str)
@either_kind
async def test_a_handler_calls_back_into_java(jvm, kind, options):
    def ask(text):
        connection = bolt.context().connection
        return (connection.blocking if kind == "def" else connection).invoke(5, class_name="peer.ClassOf")

    async with (
        server_with(both_kinds(ask)[kind]) as server,
        java_client(jvm, server.address, **options) as client,
    ):
        assert (await client.invoke(value="hello"))["value"] == "java.lang.Long"


async def test_the_server_pushes_to_a_connected_client(jvm):
    async with server_with() as server, java_client(jvm, server.address) as client:
        await client.invoke(value="hello")
        [connection] = server.connections
        await connection.oneway("news", class_name="peer.Record")
        assert await client.recorded(count=1) == ["news"]


@replying_styles
async def test_a_null_result(jvm, style):
    async with server_with(lambda _: None) as server, java_client(jvm, server.address) as client:
        assert await client.invoke(value="hello", style=style) == {"type": None, "value": None}


async def test_response_headers_are_harmless(jvm):
    def with_headers(text):
        bolt.context().response_headers["served-by"] = "张伟"
        return text

    async with server_with(with_headers) as server, java_client(jvm, server.address) as client:
        assert (await client.invoke(value="hello"))["value"] == "hello"


@both_dialects
async def test_snappy(jvm, dialect):
    text = "hello " * 10_000
    async with server_with(dialect=dialect) as server, Tap(server.address) as tap:
        async with java_client(jvm, tap.address, snappy=True) as client:
            assert [(await client.invoke(value=each))["value"] for each in (text, "short")] == [text, "short"]
        assert max(len(frame.body) for frame in tap.to_client) < len(text) / 10


@both_dialects
@replying_styles
async def test_an_exception_reaches_java_as_a_throwable_with_its_text(jvm, dialect, style):
    def fail(text):
        raise ValueError(f"{text} is wrong")

    async with server_with(fail, dialect=dialect) as server, java_client(jvm, server.address) as client:
        with pytest.raises(JavaError) as raised:
            await client.invoke(value="张伟", style=style)
    assert raised.value.type.endswith("InvokeServerException")
    assert raised.value.cause.type.endswith("RpcServerException")
    assert "ValueError: 张伟 is wrong" in raised.value.cause.message


@both_dialects
async def test_a_class_without_a_handler(jvm, dialect):
    async with server_with(dialect=dialect) as server, java_client(jvm, server.address) as client:
        with pytest.raises(JavaError) as raised:
            await client.invoke(value=5, type="java.lang.Long")
        assert raised.value.cause.message == "No user processor found for request: java.lang.Long"
        assert (await client.invoke(value="hello"))["value"] == "hello"


async def test_a_result_that_cannot_be_encoded(jvm):
    async with server_with(lambda _: object()) as server, java_client(jvm, server.address) as client:
        with pytest.raises(JavaError) as raised:
            await client.invoke(value="hello")
    assert raised.value.type.endswith(".SerializationException")


async def test_a_request_in_the_other_dialect(jvm):
    server = server_with(dialect=4)
    server.handler(Order)(lambda order: order)
    async with server, Tap(server.address) as tap, java_client(jvm, tap.address) as client:
        with pytest.raises(JavaError):
            await client.invoke(value=jvm.call("demo.Order.sample", items=2), type="demo.Order")
        [reply] = tap.to_client
    assert reply.status == bolt.Status.REQUEST_NOT_DESERIALIZABLE
    assert b"in Hessian dialect 3" in reply.body


async def test_a_full_executor_is_busy_to_java(jvm):
    gate = threading.Event()
    server = server_with(lambda _: gate.wait(20), threads=1, queue=1)
    async with server, java_client(jvm, server.address) as client:
        try:
            await client.invoke(value="running", style="oneway")
            await until(lambda: server.stats().executor_running == 1)
            await client.invoke(value="queued", style="oneway")
            with pytest.raises(JavaError, match="InvokeServerBusyException"):
                await client.invoke(value="refused")
        finally:
            gate.set()


async def test_a_handler_sees_the_deadline_that_java_set(jvm):
    server = server_with(lambda _: bolt.context().remaining)
    async with server, java_client(jvm, server.address) as client:
        assert 10 < (await client.invoke(value="hello", timeoutMs=20_000))["value"] <= 20


async def test_java_gets_its_reply_from_a_draining_server(jvm):
    started, gate = asyncio.Event(), asyncio.Event()

    async def hold(text):
        started.set()
        await gate.wait()
        return text

    async with server_with(hold, drain_timeout=20) as server, Tap(server.address) as tap:
        async with java_client(jvm, tap.address) as client:
            call = asyncio.create_task(client.invoke(value="hello"))
            await started.wait()
            closing = asyncio.create_task(server.close())
            await until(lambda: tap.to_client)  # The notice.
            gate.set()
            assert (await call)["value"] == "hello"
        await closing
