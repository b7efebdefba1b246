"""The executor under load, and back-pressure."""

import asyncio
import threading
import time
from collections import Counter

import pytest

import bolt
from tests.fault_proxy import FaultProxy
from tests.support import (
    ONEWAY,
    STRING,
    both_clients,
    heartbeat,
    request,
    server_with,
    until,
    wire_to,
)

BIG = "x" * 256 * 1024


class Gate:
    """A `def` handler that blocks until it is opened."""

    def __init__(self):
        self.open, self.seen = threading.Event(), []

    def __call__(self, request):
        self.seen.append(request)
        assert self.open.wait(30)
        return request


async def test_ten_thousand_quick_calls_succeed_under_default_settings():
    async with server_with(str) as server, bolt.AsyncClient(server.address) as client:
        requests = [str(number) for number in range(10_000)]
        assert await asyncio.gather(*map(client.invoke, requests)) == requests


@both_clients
async def test_a_full_executor_refuses_at_once_and_heartbeats_go_on(connect):
    gate = Gate()
    async with server_with(gate, threads=2, queue=2) as server, connect(server.address, timeout=60) as client:
        calls = [client.submit(str(number)) for number in range(20)]
        await until(lambda: sum(call.done() for call in calls) == 16)
        await client.ping()
        gate.open.set()
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert Counter(map(type, outcomes)) == {str: 4, bolt.ServerBusyError: 16}
        assert not any(outcome.may_have_run for outcome in outcomes if not isinstance(outcome, str))
        assert len(gate.seen) == 4
        assert server.stats().requests["busy"] == 16


async def test_blocking_handlers_spread_over_the_threads():
    barrier = threading.Barrier(32)
    async with server_with(lambda _: barrier.wait(20)) as server, bolt.AsyncClient(server.address) as client:
        places = await asyncio.gather(*(client.invoke("x", timeout=30) for _ in range(32)))
    assert sorted(places) == list(range(32))


async def test_a_handler_with_its_own_executor_starves_no_other():
    gate, server = Gate(), server_with(str, threads=1)
    server.handler("Slow", executor=bolt.Executor(threads=1, queue=0))(gate)
    async with server, bolt.AsyncClient(server.address, timeout=60) as client:
        slow = client.submit("a", class_name="Slow")
        with pytest.raises(bolt.ServerBusyError, match="threads=1, queue=0"):
            await client.invoke("b", class_name="Slow")
        assert await client.invoke("quick") == "quick"
        gate.open.set()
        assert await slow == "a"
        assert [await client.invoke("c", class_name="Slow") for _ in range(200)] == ["c"] * 200


async def test_requests_that_expired_in_the_queue_do_not_run():
    gate = Gate()
    async with server_with(gate, threads=1) as server, bolt.AsyncClient(server.address) as client:
        slow = client.submit("slow", timeout=60)
        await until(lambda: gate.seen)
        hasty = [client.invoke("hasty", timeout=0.05) for _ in range(100)]
        outcomes = await asyncio.gather(*hasty, return_exceptions=True)
        assert all(isinstance(outcome, bolt.CallTimeoutError | bolt.ServerBusyError) for outcome in outcomes)
        await client.ping()
        expiry = time.monotonic() + 0.051  # The server counts from arrival, a little later than the caller.
        await until(lambda: time.monotonic() > expiry)
        gate.open.set()
        assert await slow == "slow"
        assert await client.invoke("fresh") == "fresh"
    assert gate.seen == ["slow", "fresh"]


async def test_a_long_wait_in_the_queue_sheds_load():
    gate, server = Gate(), server_with()
    server.handler("Slow", executor=bolt.Executor(threads=1, max_wait=0.02))(gate)
    async with server, bolt.AsyncClient(server.address, timeout=60) as client:
        calls = []
        while not any(call.done() for call in calls):
            calls.append(client.submit("x", class_name="Slow"))
            await client.ping()
        gate.open.set()
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert outcomes[:2] == ["x", "x"]
    assert "the wait in its executor's queue" in str(outcomes[-1])


@both_clients
async def test_senders_wait_for_a_stalled_peer_and_all_finish(connect):
    received = []
    async with (
        server_with(lambda request: received.append(len(request))) as server,
        FaultProxy(server.address) as proxy,
        connect(proxy.address, timeout=60) as client,
    ):
        await client.connect()
        channel = client.connections[0]._channel
        proxy.stall()
        calls = asyncio.gather(*(send(BIG) for _ in range(60) for send in (client.invoke, client.oneway)))
        await until(lambda: channel.unsent and channel.in_flight > 80)
        assert channel.unsent < 4 * len(BIG)
        with pytest.raises(bolt.CallTimeoutError, match="room to send") as caught:
            await client.invoke("expired", timeout=0.01)
        assert not caught.value.may_have_run
        client.submit("cancelled").cancel()
        await asyncio.sleep(0)
        proxy.flow()
        await calls
        await until(lambda: len(received) >= 120)
    assert received == [len(BIG)] * 120


@both_clients
async def test_submit_fails_past_the_byte_limit(connect):
    limits = bolt.Limits(max_queued_bytes=10 * len(BIG))
    async with (
        server_with(len) as server,
        FaultProxy(server.address) as proxy,
        connect(proxy.address, timeout=60, limits=limits) as client,
    ):
        await client.connect()
        proxy.stall()
        calls = [client.submit(BIG) for _ in range(100)]
        with pytest.raises(bolt.QueueFullError, match="max_queued_bytes"):
            await calls[-1]
        proxy.flow()
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert set(map(type, outcomes)) == {int, bolt.QueueFullError}
        assert await client.submit(BIG) == len(BIG)


async def test_a_client_that_reads_no_replies_is_no_longer_read():
    async def inflate(request):
        return BIG

    async with server_with(inflate) as server, wire_to(server.address) as wire:
        wire.send(request(1000))
        await wire.receive()
        wire.send(*(request(id) for id in range(1, 301)))
        await until(lambda: server.connections and not server.connections[0]._channel.reading)
        async with bolt.AsyncClient(server.address) as other:
            assert await other.invoke("x") == BIG
        assert server.connections[0]._channel.unsent < 4 * len(BIG)
        assert [(await wire.receive()).id for _ in range(300)] == list(range(1, 301))


async def test_queued_requests_wait_once_unread_replies_reach_the_limit():
    gate, limits = Gate(), bolt.Limits(max_queued_bytes=100 * len(BIG))
    async with (
        server_with(lambda request: gate(BIG), threads=1, limits=limits) as server,
        wire_to(server.address) as wire,
    ):
        wire.send(*(request(id, timeout=60_000) for id in range(1, 501)))
        await until(lambda: server.stats().executor_queued == 499)
        gate.open.set()
        await until(lambda: not server.stats().executor_running)
        assert server.stats().requests["ok"] < 200
        replies = [await wire.receive() for _ in range(500)]
        assert sorted((reply.id, reply.status) for reply in replies) == [(id, 0) for id in range(1, 501)]


@both_clients
@pytest.mark.parametrize("kind", ["def", "suspending"])
async def test_a_client_that_reads_gets_replies_far_past_the_limit(connect, kind):
    async def suspending(request):
        await until(lambda: server.stats().requests_in_flight + server.stats().requests["ok"] == 200)
        return BIG

    handler = suspending if kind == "suspending" else lambda _: BIG
    async with (
        server_with(handler, limits=bolt.Limits(max_queued_bytes=4 * len(BIG))) as server,
        connect(server.address, timeout=60) as client,
    ):
        await client.connect()
        assert await asyncio.gather(*(client.submit("x") for _ in range(200))) == [BIG] * 200


@both_clients
async def test_both_ends_can_flood_each_other_without_deadlock(connect):
    async def echo(request):
        return request

    async with server_with() as server, connect(server.address, timeout=60) as client:
        client.handler(STRING)(echo)
        await client.invoke("connect")
        back = server.connections[0].with_options(timeout=60)
        calls = [end.invoke(BIG) for _ in range(100) for end in (client, back)]
        messages = [end.oneway(BIG) for _ in range(20) for end in (client, back)]
        assert await asyncio.gather(*calls, *messages) == [BIG] * 200 + [None] * 40


async def test_a_flood_of_one_way_messages_is_slowed_and_loses_none():
    gate = Gate()
    server = server_with(gate, threads=2)
    server.handler("Other", executor=bolt.Executor())(str)
    async with server, wire_to(server.address) as wire, bolt.AsyncClient(server.address) as other:
        wire.send(*(request(id, type=ONEWAY) for id in range(5000)), heartbeat(1))
        await until(lambda: server.stats().executor_queued > 1000)
        assert await other.invoke("x", class_name="Other") == "x"
        assert server.stats().executor_queued <= 1024
        gate.open.set()
        assert (await wire.receive()).id == 1
        await until(lambda: len(gate.seen) == 5000)


async def test_excess_requests_are_refused_while_a_reply_is_awaited():
    release = asyncio.Event()

    async def wait(request):
        await release.wait()

    async with (
        server_with(wait, limits=bolt.Limits(max_requests=3)) as server,
        wire_to(server.address) as wire,
    ):
        await until(lambda: server.connections)
        awaited = server.connections[0].submit("question", timeout=60)
        await wire.receive()
        wire.send(*(request(id) for id in range(1, 5)), request(5, type=ONEWAY))
        refusal = await wire.receive()
        assert (refusal.id, refusal.status) == (4, 4) and b"max_requests" in refusal.header
        wire.send(heartbeat(6))
        assert (await wire.receive()).id == 6
        assert server.stats().requests["dropped"] == 1
        awaited.cancel()
        release.set()


@both_clients
async def test_close_delivers_one_way_messages(connect):
    received = []

    async def note(request):
        received.append(request)

    async with server_with(note) as server:
        async with connect(server.address) as client:
            for _ in range(50):
                await client.oneway(BIG)
        await until(lambda: len(received) == 50)


@both_clients
async def test_close_keeps_its_limit_when_the_peer_is_frozen(connect):
    async with server_with() as server, FaultProxy(server.address) as proxy, connect(proxy.address) as client:
        await client.oneway("x")
        channel = client.connections[0]._channel
        proxy.stall()
        calls = asyncio.gather(*(client.submit(BIG, timeout=600) for _ in range(100)), return_exceptions=True)
        await until(lambda: channel.unsent)
        await asyncio.wait_for(client.close(timeout=0.05), 10)
        failures = await calls
    assert {type(failure) for failure in failures} == {bolt.ConnectionLostError}
    assert failures[0].may_have_run and not failures[-1].may_have_run


async def test_calls_held_for_fuller_batches_leave_while_replies_keep_coming():
    busy = True

    async def keep_busy(connection):
        while busy:
            await connection.invoke("busy")

    async with server_with() as server, bolt.AsyncClient(server.address, connections=3) as client:
        await client.connect()
        loud, *others = client.connections
        crowd = asyncio.gather(*(keep_busy(loud) for _ in range(64)))
        for _ in range(50):
            assert await asyncio.gather(*(each.invoke("quiet") for each in others)) == ["quiet"] * 2
        busy = False
        await crowd


async def test_no_handler_starts_once_the_server_has_closed():
    async def hang(request):
        started.append(request)
        await asyncio.Event().wait()

    started = []
    server = server_with(hang, limits=bolt.Limits(max_requests=1))
    async with server, wire_to(server.address) as wire:
        wire.send(*(request(id, str(id), type=ONEWAY) for id in range(1, 4)))
        await until(lambda: started)
    await until(lambda: not server.stats().requests_in_flight)
    assert started == ["1"]
