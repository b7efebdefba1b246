"""bolt's clients call a SOFARPC provider with default settings."""

import asyncio
import traceback
from dataclasses import replace

import pytest
from google.protobuf.wrappers_pb2 import Int64Value, StringValue

import bolt
from bolt import java
from tests.interop.shops import OVERLOADS, JsonShop, ProtoShop, Shop
from tests.interop.support import InThread, both_dialects
from tests.peers.demo import Item, Status, sample_order
from tests.support import both_clients, server_with

pytestmark = both_clients
DEADLINE = "sofa_head_deadline_remain_time"


@both_dialects
async def test_a_proxy(connect, java_provider, dialect):
    order = sample_order(10)
    async with connect(java_provider.address(), dialect=dialect, timeout=20) as client:
        shop = client.proxy(Shop)
        assert await shop.echo("张伟 🙂") == "张伟 🙂"
        assert await shop.who_am_i() == "java"
        assert [await shop.plus(b=2, a=2**40), await shop.plus(1)] == [2**40 + 2, 2]
        assert await shop.get_order(10) == order
        assert await shop.get_order(-1) is None
        assert await shop.ship(order) == replace(order, status=Status.SHIPPED)
        # The second argument refers back to an object and a class definition in the first.
        assert await shop.count(order.items[:2], {7: order.items[1], 8: order.items[2]}) == 8


@both_dialects
async def test_each_overload_is_reached(connect, java_provider, dialect):
    async with connect(java_provider.address(), dialect=dialect) as client:
        for name, parameter, argument, answer in OVERLOADS:
            assert await getattr(client.proxy(Shop), name)(argument) == answer
            assert await client.call("demo.Shop", "f", argument, signature=[parameter]) == answer


async def test_an_untyped_call_infers_its_signature(connect, java_provider):
    async with connect(java_provider.address()) as client:
        answers = [await client.call("demo.Shop", "f", value) for value in (5, java.Int(5), ["a"])]
        assert answers == ["long 5", "int 5", "List [a]"]
        order = await client.call("demo.Shop", "getOrder", java.Int(2))
        assert (await client.call("demo.Shop", "ship", order)).status is Status.SHIPPED


async def test_one_process_calls_both_dialects_at_once(connect, jvm_for):
    with jvm_for(3).new("peer.Provider") as old, jvm_for(4).new("peer.Provider") as new:
        async with connect(old.address()) as first, connect(new.address(), dialect=4) as second:
            orders = await asyncio.gather(
                *(client.proxy(Shop).get_order(3) for client in [first, second] * 5)
            )
    assert orders == [sample_order(3)] * 10


@both_dialects
async def test_the_wrong_dialect_is_named(connect, java_provider, dialect):
    async with connect(java_provider.address(), dialect=7 - dialect) as client:
        with pytest.raises(bolt.BoltError, match=f"dialect={dialect}"):
            await client.proxy(Shop).echo("hello")


async def test_void_oneway_and_future(connect, java_provider):
    async with connect(java_provider.address()) as client:
        assert await client.proxy(Shop).record("void") is None
        await client.method(Shop.record).oneway("one-way")
        assert await InThread(java_provider).recorded(count=2) == ["void", "one-way"]
        future = client.method(Shop.hold).submit("future")
        assert not future.done()
        java_provider.open(gate="future")
        assert await future == "future"


@both_dialects
async def test_a_business_exception(connect, java_provider, dialect):
    async with connect(java_provider.address(), dialect=dialect) as client:
        with pytest.raises(bolt.RemoteError) as raised:
            await client.proxy(Shop).reserve("SKU-1")
    error = raised.value
    assert (error.remote_type, error.message) == ("demo.OutOfStock", "SKU-1 is out of stock")
    assert error.may_have_run
    assert error.__cause__.fields == {"sku": "SKU-1"}
    assert "Shops.java" in "".join(traceback.format_exception(error))


async def test_headers_and_baggage(connect, java_provider):
    answered = {}
    async with connect(java_provider.address()) as client:
        view = client.with_options(
            headers={"tenant": "张伟"}, baggage={"trip": "a&b=c"}, response_headers=answered
        )
        assert await view.proxy(Shop).header("tenant") == "String 张伟"
        assert await view.proxy(Shop).baggage("trip") == "a&b=c"
    assert answered["rpc_resp_baggage.seen"] == "a&b=c"


@pytest.mark.parametrize(
    ("query", "timeout"), [("", 60), ("?timeout=60000", None)], ids=["client's", "provider's"]
)
async def test_a_handler_passes_its_deadline_on_as_a_java_int(connect, java_provider, query, timeout):
    async with bolt.AsyncClient(java_provider.address() + query, timeout=timeout) as onward:

        async def ask_java(_):
            return await onward.proxy(Shop).header(DEADLINE)

        async with server_with(ask_java) as server, connect(server.address) as client:
            kind, milliseconds = (await client.invoke("hello", timeout=20)).split()
    assert kind == "Integer"
    assert 10_000 < int(milliseconds) <= 20_000


async def test_a_call_times_out_alone(connect, java_provider):
    async with connect(java_provider.address()) as client:
        with pytest.raises(bolt.CallTimeoutError):
            await client.with_options(timeout=0.1).proxy(Shop).hold("late")
        java_provider.open(gate="late")
        assert await client.proxy(Shop).echo("next") == "next"


async def test_version_and_unique_id(connect, jvm):
    with jvm.new("peer.Provider", name="blue", version="2.0", uniqueId="eu:1") as provider:
        async with connect(provider.address()) as client:
            assert await client.proxy(Shop, version="2.0", unique_id="eu:1").who_am_i() == "blue"
            with pytest.raises(bolt.NotFoundError, match=r"demo\.Shop:1\.0"):
                await client.proxy(Shop).who_am_i()


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        (("demo.Nothing", "echo", "a"), ["demo.Nothing:1.0", "echo(java.lang.String)"]),
        (("demo.Shop", "getOrder", 1), ["demo.Shop:1.0", "getOrder(long)", "java.Int"]),
        (("demo.Shop", "get_order", java.Int(1)), ["get_order(int)", "getOrder"]),
        (("demo.Shop", "ship", java.Object("no.Such")), ["no class no.Such", "ship(no.Such)", "java.named"]),
    ],
)
async def test_a_miss_shows_what_was_sent(connect, java_provider, call, shown):
    async with connect(java_provider.address()) as client:
        with pytest.raises(bolt.NotFoundError) as raised:
            await client.call(*call)
    assert [text for text in shown if text not in str(raised.value)] == []
    assert not raised.value.may_have_run


async def test_json(connect, java_provider):
    async with connect(java_provider.address(), serializer="json") as client:
        shop = client.proxy(JsonShop)
        assert await shop.echo('张伟 "🙂"') == '张伟 "🙂"'
        assert await shop.plus(2**60, 1) == 2**60 + 1
        assert await shop.who_am_i() == "java"
        assert await shop.twice(Item("a", 2, 0.1, True)) == Item("a", 4, 0.1, True)
        with pytest.raises(bolt.RemoteError) as raised:
            await shop.fail('no "张伟"')
        assert raised.value.message == 'no "张伟"'


async def test_protobuf(connect, java_provider):
    async with connect(java_provider.address(), serializer="protobuf") as client:
        shop = client.proxy(ProtoShop)
        assert await shop.echo(StringValue(value="张伟")) == StringValue(value="张伟")
        assert await shop.length(StringValue(value="abc")) == Int64Value(value=3)
        assert await shop.length(StringValue()) == Int64Value()
        with pytest.raises(bolt.RemoteError) as raised:
            await shop.fail(StringValue(value="no 张伟"))
        assert raised.value.message == "no 张伟"


@pytest.mark.parametrize(
    ("serializer", "service", "argument"),
    [("json", "demo.JsonShop", "a"), ("protobuf", "demo.ProtoShop", StringValue(value="a"))],
    ids=["json", "protobuf"],
)
async def test_a_miss_outside_hessian(connect, java_provider, serializer, service, argument):
    async with connect(java_provider.address(), serializer=serializer) as client:
        for missing, shown in {
            (service, "nothing"): f"no method nothing.* in {service}:1.0",
            ("demo.Nothing", "echo"): "no service demo.Nothing:1.0",
            (f"{service}:9.0", "echo"): f"no service {service}:9.0",
        }.items():
            with pytest.raises(bolt.NotFoundError, match=shown) as raised:
                await client.call(*missing, argument)
            assert "serializer" not in str(raised.value)
