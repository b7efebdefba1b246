"""bolt's clients call a SOFABolt server."""

import asyncio
import traceback

import pytest

import bolt
from bolt import java
from tests.interop.support import InThread, Tap, both_dialects, has_crc
from tests.peers.demo import sample_order
from tests.support import both_clients, until

pytestmark = both_clients
HEARTBEAT = 0


@both_dialects
@pytest.mark.parametrize("protocol", [1, 2])
async def test_values_reach_the_processor_of_their_class(connect, java_server, dialect, protocol):
    values = [
        "",
        "张伟 🙂",
        2**40,
        java.Int(7),
        12.25,
        True,
        b"\0" * 200_000,
        bytes(range(256)) * 3000,
        [1, "a"],
        {"k": None},
        sample_order(10),
    ]
    async with connect(java_server.address(), dialect=dialect, protocol=protocol) as client:
        assert [await client.invoke(value) for value in values] == values


async def test_every_call_style(connect, java_server):
    async with connect(java_server.address()) as client:
        assert await client.submit("future") == "future"
        called_back = asyncio.Queue()
        client.submit("callback").add_done_callback(called_back.put_nowait)
        assert (await called_back.get()).result() == "callback"
        await client.oneway("one-way", class_name="peer.Record")
    assert java_server.recorded(count=1) == ["one-way"]


async def test_replies_in_any_order_reach_their_own_calls(connect, java_server):
    async with connect(java_server.address()) as client:
        held = client.submit("held", class_name="peer.Hold", timeout=20)
        texts = [str(n) for n in range(300)]
        assert await asyncio.gather(*map(client.invoke, texts)) == texts
        assert not held.done()
        java_server.open(gate="held")
        assert await held == "held"


async def test_protocol_2_carries_a_crc_both_ways(connect, java_server):
    async with Tap(java_server.address()) as tap, connect(tap.address, protocol=2) as client:
        assert await client.invoke("hello") == "hello"
        assert [has_crc(frame) for frame in tap.to_server + tap.to_client if frame.command] == [True, True]
        # Java's error replies have none, on the same connection.
        with pytest.raises(bolt.NotFoundError):
            await client.invoke("hello", class_name="no.Such")
        assert await client.invoke("again") == "again"


async def test_a_corrupted_reply_fails_its_crc(connect, java_server):
    async with Tap(java_server.address()) as tap, connect(tap.address, protocol=2) as client:
        tap.mangle = lambda data, to_server: [data if to_server else data.replace(b"hello", b"jello")]
        with pytest.raises(bolt.BoltError, match="CRC"):
            await client.invoke("hello")


@pytest.mark.parametrize("protocol", [1, 2])
async def test_java_answers_heartbeats(connect, java_server, protocol):
    async with Tap(java_server.address()) as tap:
        async with connect(tap.address, protocol=protocol, heartbeat=0.03) as client:
            await client.invoke("before")
            await until(lambda: sum(frame.command == HEARTBEAT for frame in tap.to_client) > 3)
            assert await client.invoke("after") == "after"
        assert tap.accepted == 1


@both_dialects
async def test_java_calls_back_over_the_same_connection(connect, java_server, dialect):
    async with connect(java_server.address(), dialect=dialect) as client:
        client.handler("java.lang.String")(str.upper)
        assert await client.invoke("hello", class_name="peer.CallBack") == "HELLO"


async def test_a_null_result(connect, java_server):
    async with connect(java_server.address()) as client:
        assert await client.invoke("hello", class_name="peer.Null") is None


async def test_headers_are_harmless(connect, java_server):
    async with connect(java_server.address(), headers={"tenant": "张伟"}) as client:
        assert await client.invoke("hello", headers={"empty": "", "long": "x" * 30_000}) == "hello"


@both_dialects
async def test_snappy(connect, java_server, dialect):
    text = "hello " * 10_000
    async with Tap(java_server.address()) as tap:
        async with connect(tap.address, dialect=dialect, compression="snappy") as client:
            assert [await client.invoke(text), await client.invoke("short")] == [text, "short"]
        assert max(len(frame.body) for frame in tap.to_server + tap.to_client) < len(text) / 10


@both_dialects
async def test_an_exception_arrives_with_its_class_text_and_frames(connect, java_server, dialect):
    async with connect(java_server.address(), dialect=dialect) as client:
        with pytest.raises(bolt.RemoteError) as raised:
            await client.invoke("SKU-1", class_name="peer.Throw")
        error = raised.value
        assert (error.remote_type, error.message) == ("demo.OutOfStock", "SKU-1 is out of stock")
        assert (error.status, error.may_have_run) == (bolt.Status.SERVER_EXCEPTION, True)
        assert "BareEnd.java" in "".join(traceback.format_exception(error))


@both_dialects
@pytest.mark.parametrize(
    ("class_name", "error", "may_have_run"),
    [("no.Such", bolt.NotFoundError, False), ("peer.Unserializable", bolt.SerializationError, True)],
)
async def test_a_failure_ends_one_call_alone(connect, java_server, dialect, class_name, error, may_have_run):
    async with connect(java_server.address(), dialect=dialect) as client:
        caller = await client.invoke("", class_name="peer.Caller")
        with pytest.raises(error, match=class_name) as raised:
            await client.invoke("hello", class_name=class_name)
        assert raised.value.may_have_run is may_have_run
        assert await client.invoke("", class_name="peer.Caller") == caller


@pytest.mark.parametrize(("class_name", "runs"), [("peer.Busy", 0), ("peer.BusyAfterRunning", 1)])
async def test_busy_is_not_retried_as_java_may_have_run_the_call(connect, java_server, class_name, runs):
    async with connect(java_server.address()) as client:
        with pytest.raises(bolt.ServerBusyError) as raised:
            await client.invoke("pay", class_name=class_name)
    assert raised.value.may_have_run
    assert java_server.recorded(count=0) == ["pay"] * runs


async def test_java_sees_the_time_that_is_left(connect, java_server):
    async with connect(java_server.address()) as client:
        assert 10_000 < await client.invoke("", class_name="peer.Timeout", timeout=20) <= 20_000


async def test_a_late_reply_is_dropped(connect, java_server):
    async with Tap(java_server.address()) as tap, connect(tap.address) as client:
        await client.invoke("warm")
        with pytest.raises(bolt.CallTimeoutError):
            await client.invoke("late", class_name="peer.Hold", timeout=0.2)
        java_server.open(gate="late")
        await until(lambda: len(tap.to_client) == 2)
        assert await client.invoke("next") == "next"


async def test_a_waiting_call_fails_when_java_stops(connect, java_server):
    async with connect(java_server.address()) as client:
        held = client.submit("held", class_name="peer.Hold", timeout=20)
        await InThread(java_server).recorded(count=1)
        java_server.close()
        with pytest.raises(bolt.ConnectionLostError) as raised:
            await held
        assert raised.value.may_have_run
        java_server.open(gate="held")


@both_dialects
async def test_the_wrong_dialect_is_named(connect, java_server, dialect):
    async with connect(java_server.address(), dialect=7 - dialect) as client:
        with pytest.raises(bolt.BoltError, match=f"dialect={dialect}"):
            await client.invoke(sample_order(2))
