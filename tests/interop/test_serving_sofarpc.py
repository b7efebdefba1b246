"""A SOFARPC consumer with default settings calls services in Python."""

import asyncio
from contextlib import asynccontextmanager

import pytest

import bolt
from tests.interop.shops import OVERLOADS, JsonShop, ProtoShop, Shop
from tests.interop.support import both_dialects, java_caller, replying_styles
from tests.peers.jvm import JavaError

JSON = {"service": "demo.JsonShop", "serializer": "json"}
PROTOBUF = {"service": "demo.ProtoShop", "serializer": "protobuf"}


@asynccontextmanager
async def consumer_of(jvm, service, /, **options):
    server = bolt.Server("127.0.0.1:0", dialect=jvm.dialect, drain_timeout=0)
    server.add(service)
    async with server, java_caller(jvm, "peer.Consumer", server.address, **options) as consumer:
        yield consumer


async def call(consumer, method, *arguments, **options):
    reply = await consumer.call(method=method, arguments=arguments, **options)
    return reply["type"], reply["value"]


@both_dialects
@replying_styles
async def test_results_have_their_exact_java_classes(jvm, style):
    order = jvm.call("demo.Order.sample", items=3)
    first, second, third = order["items"]
    async with consumer_of(jvm, Shop(), style=style) as shop:
        assert await call(shop, "echo", "张伟 🙂") == ("java.lang.String", "张伟 🙂")
        assert await call(shop, "whoAmI") == ("java.lang.String", "python")
        assert await call(shop, "add", 1, 2) == ("java.lang.Long", 3)
        assert await call(shop, "count", [first, second], {7: third}) == ("java.lang.Integer", 6)
        assert await call(shop, "getOrder", 3) == ("demo.Order", order)
        assert await call(shop, "ship", order) == ("demo.Order", order | {"status": "SHIPPED"})


@both_dialects
async def test_each_overload_is_reached(jvm):
    async with consumer_of(jvm, Shop()) as shop:
        for _, parameter, argument, answer in OVERLOADS:
            assert await call(shop, "f", argument, signature=[parameter]) == ("java.lang.String", answer)


async def test_a_method_without_overloads_takes_any_signature_that_fits(jvm):
    @bolt.service("demo.Shop")
    class Loose:
        def echo(self, text):
            return text

        @bolt.method(name="getOrder")
        def get_order(self, items: int) -> None:
            assert items == 3

    async with consumer_of(jvm, Loose()) as shop:
        assert await call(shop, "echo", "hello") == ("java.lang.String", "hello")
        assert await call(shop, "getOrder", 3) == (None, None)


# SOFARPC's future never completes on null, whoever the provider is.
@pytest.mark.parametrize("style", ["sync", "callback", "oneway"])
async def test_void_and_null_results(jvm, style):
    async with consumer_of(jvm, service := Shop(), style=style) as shop:
        assert await call(shop, "record", "hello") == (None, None)
        assert await service.recorded.get() == "hello"
        assert await call(shop, "getOrder", -1) == (None, None)


@both_dialects
async def test_a_named_exception_is_thrown_as_its_java_class(jvm):
    async with consumer_of(jvm, Shop()) as shop:
        with pytest.raises(JavaError) as raised:
            await call(shop, "reserve", "SKU-1")
    assert (raised.value.type, raised.value.message) == ("demo.OutOfStock", "SKU-1 is out of stock")


@both_dialects
@replying_styles
async def test_any_other_exception_arrives_with_its_text_and_no_traceback(jvm, style):
    async with consumer_of(jvm, Shop(), style=style) as shop:
        with pytest.raises(JavaError) as raised:
            await call(shop, "reserve", "")
    thrown = raised.value.cause or raised.value
    assert "ValueError: the 编号 is empty" in thrown.message
    assert not any("shops.py" in frame for frame in thrown.frames)


async def test_headers_and_baggage(jvm):
    async with consumer_of(jvm, Shop()) as shop:
        assert await call(shop, "property", "app") == ("java.lang.String", "java-consumer")
        reply = await shop.call(method="baggage", arguments=["trip"], baggage={"trip": "张伟&b=c"})
    assert (reply["value"], reply["baggage"]) == ("张伟&b=c", {"seen": "张伟&b=c"})


async def test_a_handler_sees_the_timeout_of_its_consumer(jvm):
    async with consumer_of(jvm, service := Shop(), timeoutMs=20_000) as shop:
        held = asyncio.create_task(call(shop, "hold", "hello"))
        assert 10 < await service.recorded.get() <= 20
        service.gate.set()
        assert await held == ("java.lang.String", "hello")


async def test_version_and_unique_id(jvm):
    server = bolt.Server("127.0.0.1:0", drain_timeout=0)
    server.add(Shop("plain"))
    server.add(Shop("blue"), version="2.0", unique_id="eu:1")
    async with server:
        for name, naming in {"plain": {}, "blue": {"version": "2.0", "uniqueId": "eu:1"}}.items():
            async with java_caller(jvm, "peer.Consumer", server.address, **naming) as shop:
                assert await call(shop, "whoAmI") == ("java.lang.String", name)


@pytest.mark.parametrize("options", [{}, JSON, PROTOBUF], ids=["hessian", "json", "protobuf"])
async def test_a_miss_has_the_code_that_java_gives_it(jvm, options):
    @bolt.service(options.get("service", "demo.Shop"))
    class Other:
        def other(self): ...

    for naming, code in [({}, "RPC-020100011"), ({"version": "9.0"}, "RPC-020100010")]:
        async with consumer_of(jvm, Other(), **options, **naming) as shop:
            with pytest.raises(JavaError, match=f"SofaRpcException.*{code}"):
                await call(shop, "echo", "hello")


@replying_styles
async def test_json(jvm, style):
    item = {"sku": "a", "quantity": 2, "price": 0.1, "gift": True}
    async with consumer_of(jvm, JsonShop(), style=style, **JSON) as shop:
        assert await call(shop, "echo", '张伟 "🙂"') == ("java.lang.String", '张伟 "🙂"')
        assert await call(shop, "add", 2**60, 1) == ("java.lang.Long", 2**60 + 1)
        assert await call(shop, "whoAmI") == ("java.lang.String", "python")
        assert await call(shop, "twice", item) == ("demo.Item", item | {"quantity": 4})
        with pytest.raises(JavaError, match="no stock"):
            await call(shop, "fail", "no stock")


@replying_styles
async def test_protobuf(jvm, style):
    async with consumer_of(jvm, ProtoShop(), style=style, **PROTOBUF) as shop:
        assert await call(shop, "echo", "张伟") == ("com.google.protobuf.StringValue", "张伟")
        assert await call(shop, "length", "abc") == ("com.google.protobuf.Int64Value", 3)
        assert await call(shop, "length", "") == ("com.google.protobuf.Int64Value", 0)
        with pytest.raises(JavaError, match="no stock"):
            await call(shop, "fail", "no stock")


async def test_concurrent_calls_each_run_once(jvm):
    async with consumer_of(jvm, service := Shop()) as shop:
        await shop.startLoad(method="record", threads=8, maxCalls=500, maxSeconds=30)
        texts = [await service.recorded.get() for _ in range(500)]
        assert await shop.stopLoad() == {"succeeded": 500, "failures": {}}
    assert len(set(texts)) == 500
