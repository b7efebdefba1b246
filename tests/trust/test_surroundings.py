"""What the process around a call must not change: its time zone, its context variables, its timing."""

import asyncio
import contextvars
import time
from datetime import UTC, datetime

import pytest

import bolt
from bolt import java
from tests.peers.jvm import QUICK_START, Jvm
from tests.support import STRING, both_kinds, server_with, until

trace = contextvars.ContextVar("trace", default=None)


@pytest.fixture
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("jvm_for", "in_new_york")
def test_times_keep_their_meaning_between_two_zones():
    with (
        Jvm(options=[*QUICK_START, "-Duser.timezone=Asia/Shanghai"]) as jvm,
        jvm.new("peer.BareServer") as server,
        bolt.Client(server.address(), timeout=20) as client,
    ):
        for count, year in enumerate([1900, 2024, 2296], 1):
            moment = datetime(year, 7, 1, 8, 30, 15, 123000, UTC)
            assert client.invoke(java.Date(moment), class_name="peer.Record") == moment
            assert server.recorded(count=count)[-1] == round(moment.timestamp() * 1000)
            assert client.invoke(java.Instant(moment)) == moment
            assert client.invoke(moment.replace(tzinfo=None)) == moment.replace(tzinfo=None)


@pytest.mark.parametrize("kind", ["def", "async"])
async def test_no_context_variable_crosses_a_pause_in_reading(kind):
    def remember(request):
        earlier = trace.get()
        trace.set(request)
        return earlier

    async def hold(request):
        trace.set("of the request that ends the pause")
        await release.wait()

    release, server = asyncio.Event(), server_with(hold, limits=bolt.Limits(max_requests=1))
    server.handler("Remember")(both_kinds(remember)[kind])
    trace.set("of the test")
    async with server, bolt.AsyncClient(server.address, timeout=20) as client:
        held = client.submit("x", class_name=STRING)
        await until(lambda: server.connections and not server.connections[0]._channel.reading)
        calls = [client.submit(str(number), class_name="Remember") for number in range(50)]
        release.set()
        assert await asyncio.gather(held, *calls) == [None] * 51


@pytest.mark.parametrize("closing", ["client", "server"])
async def test_closing_at_any_step_of_a_connect_leaves_nothing(closing, contexts):
    for steps in range(12):
        async with (
            server_with(ssl=contexts[0]) as server,
            bolt.AsyncClient(server.address, ssl=contexts[1]) as client,
        ):
            call = client.submit("x")
            for _ in range(steps):
                await asyncio.sleep(0)
            await (client.close(0) if closing == "client" else server.close())
            call.cancel()
        await asyncio.gather(call, return_exceptions=True)
        assert not client.connections and not server.connections
        assert asyncio.all_tasks() == {asyncio.current_task()}
