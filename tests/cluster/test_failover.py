import asyncio
import threading
from contextlib import asynccontextmanager, suppress

import pytest

import bolt
from bolt import hessian, java
from bolt._client import failover
from bolt._codec import Frame, encode_headers
from tests.cluster.nodes import InOrder, Node, Shop, addresses, answers, call_until, nodes, state
from tests.support import PATIENCE, REPLY, HandServer, both_clients, server_with, until

pytestmark = both_clients


@asynccontextmanager
async def full_server():
    """It refuses every call, because its thread and its queue are taken."""
    release = threading.Event()
    async with (
        server_with(lambda request: release.wait(PATIENCE), threads=1, queue=1) as server,
        bolt.AsyncClient(server.address, timeout=PATIENCE) as filler,
    ):
        calls = [filler.submit("")]
        await until(lambda: server.stats().executor_running)
        calls.append(filler.submit(""))
        await until(lambda: server.stats().executor_queued)
        try:
            yield server
        finally:
            release.set()
            await asyncio.gather(*calls)


async def time_out_until_set_aside(client, address):
    await client.connect()
    async with asyncio.timeout(PATIENCE):
        while state(client, address) != "set_aside":
            with suppress(bolt.CallTimeoutError):
                await client.invoke("stuck", timeout=0.01)


async def test_a_lost_connection_fails_a_plain_call_and_moves_an_idempotent_one(connect):
    async with nodes(2) as both, connect(addresses(both), balancer=InOrder(), timeout=20) as client:
        first, second = both
        first.gate.clear()
        shop = client.proxy(Shop)
        plain, marked = asyncio.ensure_future(shop.hold("plain")), asyncio.ensure_future(shop.echo("marked"))
        optioned = client.with_options(idempotent=True).submit("optioned")
        await until(lambda: len(first.ran) == 3)
        await first.cut()
        with pytest.raises(bolt.ConnectionLostError, match=first.address) as raised:
            await plain
        assert raised.value.may_have_run
        assert (await marked, await optioned) == ("marked", second.address)
        assert sorted(second.ran) == ["marked", "optioned"]
        assert client.stats().retries == 2


async def test_an_idempotent_call_is_retried_on_a_lone_server_and_remembers_that_it_may_have_run(connect):
    async with Node() as node, connect(node.address, timeout=20) as client:
        node.gate.clear()
        call = client.with_options(idempotent=True).submit("again")
        await until(lambda: node.ran)
        await node.cut()
        await until(lambda: len(node.ran) == 2)
        await node.server.close()
        with pytest.raises(bolt.ConnectError) as raised:
            await call
        assert raised.value.may_have_run


async def test_a_handlers_failure_is_never_retried(connect):
    async def fail(request):
        ran.append(request)
        raise bolt.ConnectionLostError("of a call that the handler made", may_have_run=False)

    ran = []
    async with server_with(fail) as a, server_with(fail) as b, connect([a.address, b.address]) as client:
        with pytest.raises(bolt.RemoteError):
            await client.with_options(idempotent=True).invoke("once")
        assert ran == ["once"]


async def test_attempt_timeout_moves_only_idempotent_calls(connect):
    async with nodes(2) as both:
        stuck, well = both
        stuck.gate.clear()
        async with connect(addresses(both), balancer=InOrder(), attempt_timeout=0.1, retries=100) as client:
            plain = client.submit("plain", timeout=20)
            assert await client.with_options(timeout=20).proxy(Shop).echo("marked") == "marked"
            assert set(well.ran) == {"marked"}
            stuck.gate.set()
            assert await plain == stuck.address


@pytest.mark.parametrize("retries", [0, 2])
async def test_retries_are_counted_and_each_goes_to_a_new_server(connect, retries):
    async with nodes(4) as four, connect(addresses(four), attempt_timeout=0.05, retries=retries) as client:
        for node in four:
            node.gate.clear()
        await client.connect()
        with pytest.raises(bolt.CallTimeoutError, match=r"after 0\.05 s"):
            await client.with_options(idempotent=True, timeout=20).invoke("hello")
        assert client.stats().retries == retries
        assert max(len(node.ran) for node in four) <= 1


async def test_retries_end_at_the_calls_deadline(connect):
    async with Node() as node, connect(node.address, attempt_timeout=0.03, retries=1000) as client:
        node.gate.clear()
        with pytest.raises(bolt.CallTimeoutError):
            await client.with_options(idempotent=True, timeout=0.1).invoke("hello")
        assert client.stats().retries <= 3


async def test_a_refused_call_goes_elsewhere_but_never_to_the_same_server(connect):
    async with full_server() as full, Node() as node:
        async with connect([full.address, node.address], balancer=InOrder()) as client:
            assert await client.invoke("hello") == node.address
        async with connect(full.address) as client:
            with pytest.raises(bolt.ServerBusyError) as raised:
                await client.invoke("hello")
        assert not raised.value.may_have_run
        assert full.stats().requests["busy"] == 2


async def test_javas_unmarked_busy_moves_only_an_idempotent_message(connect):
    async with (
        HandServer() as java,
        Node() as node,
        connect([java.address, node.address], balancer=InOrder(), timeout=20) as client,
    ):
        plain, marked = client.submit("plain"), client.with_options(idempotent=True).submit("marked")
        wire = await java.accept()
        for _ in range(2):
            wire.send(Frame(REPLY, 2, (await wire.receive()).id, status=bolt.Status.BUSY))
        with pytest.raises(bolt.ServerBusyError):
            await plain
        assert (await marked, node.ran) == (node.address, ["marked"])


async def test_the_budget_limits_retries_to_a_share_of_the_calls(connect, monkeypatch):
    monkeypatch.setattr(failover, "_BUDGET_BURST", 5)
    monkeypatch.setattr("bolt._client.pool._STRIKES", 1000)
    async with (
        full_server() as full,
        Node() as node,
        connect([full.address, node.address], balancer=InOrder()) as client,
    ):
        for _ in range(100):
            with suppress(bolt.ServerBusyError):
                await client.invoke("hello")
        assert 23 <= len(node.ran) == client.stats().retries <= 25


async def test_a_server_that_times_out_is_set_aside_and_probed_with_one_call(connect, quick_pools):
    async with nodes(2) as both, connect(addresses(both), balancer=InOrder(), timeout=20) as client:
        sick, well = both
        sick.gate.clear()
        await time_out_until_set_aside(client, sick.address)

        await until(lambda: state(client, sick.address) == "probing")
        calls = [client.submit("probe") for _ in range(10)]
        await until(lambda: well.ran.count("probe") == 9 and "probe" in sick.ran)
        assert await answers(client, 5) == {well.address: 5}

        sick.gate.set()
        await asyncio.gather(*calls)
        await until(lambda: state(client, sick.address) == "ready")
        assert await answers(client, 5) == {sick.address: 5}


async def test_a_failed_probe_is_repeated(connect, quick_pools):
    async with nodes(2) as both, connect(addresses(both), balancer=InOrder()) as client:
        sick = both[0]
        sick.gate.clear()
        await time_out_until_set_aside(client, sick.address)
        await until(lambda: state(client, sick.address) == "probing")
        with pytest.raises(bolt.CallTimeoutError):
            await client.invoke("probe", timeout=0.02)
        sick.gate.set()
        await call_until(client, sick.address)


async def test_a_server_that_keeps_refusing_is_set_aside_and_no_call_fails(connect, quick_pools):
    async with (
        full_server() as full,
        Node() as node,
        connect([full.address, node.address], balancer=InOrder()) as client,
        asyncio.timeout(PATIENCE),
    ):
        while await client.invoke("hello") and state(client, full.address) != "set_aside":
            await asyncio.sleep(0.005)


async def test_a_server_that_reads_nothing_is_set_aside(connect, quick_pools):
    async with (
        HandServer() as deaf,
        Node() as node,
        connect([deaf.address, node.address], balancer=InOrder()) as client,
    ):
        with pytest.raises(bolt.CallTimeoutError, match="room to send"):
            await client.oneway("x" * 20_000_000, timeout=0.5)
        await time_out_until_set_aside(client, deaf.address)
        await client.close(0)


async def test_the_last_server_is_used_however_it_fails(connect, monkeypatch):
    monkeypatch.setattr("bolt._client.pool._STRIKE_SPAN", 0)
    monkeypatch.setattr("bolt._client.pool.FIRST_BACKOFF", 600)
    async with nodes(2) as both, connect(addresses(both), balancer=InOrder()) as client:
        sick, well = both
        sick.gate.clear()
        await time_out_until_set_aside(client, sick.address)
        assert await answers(client, 3) == {well.address: 3}
        await well.server.close()
        await until(lambda: state(client, well.address) == "down")
        call = client.submit("last")
        await until(lambda: "last" in sick.ran)
        sick.gate.set()
        assert await call == sick.address


async def refuse_all(peer, refusal, seen):
    wire = await peer.accept()
    while frame := await wire.receive():
        seen.append(frame)
        wire.send(refusal._replace(id=frame.id))


DRAINING = Frame(REPLY, 2, 0, header=encode_headers({"bolt.refused": "it is shutting down"}), status=4)
STOPPED = Frame(
    REPLY,
    2,
    0,
    body=hessian.dumps(
        java.Object(
            "com.alipay.sofa.rpc.core.response.SofaResponse",
            {
                "isError": True,
                "errorMsg": "RPC-019990009: stopped",
                "appResponse": None,
                "responseProps": None,
            },
        )
    ),
)


@pytest.mark.parametrize("refusal", [DRAINING, STOPPED], ids=["bolt", "SOFARPC"])
async def test_a_peer_that_keeps_shutting_down_is_asked_ever_less_often(connect, refusal):
    seen = []
    async with HandServer() as peer, connect(peer.address, retries=0, timeout=0.5) as client:
        refusing = asyncio.create_task(refuse_all(peer, refusal, seen))
        with pytest.raises((bolt.ServerBusyError, bolt.CallTimeoutError)):
            await client.proxy(Shop).hold("x")
        assert 2 <= len(seen) <= 9
        assert len(seen) - 1 <= client.stats().retries <= len(seen)
        refusing.cancel()


@pytest.mark.parametrize(
    ("status", "error", "may_have_run"),
    [
        (3, bolt.ConnectionLostError, True),
        (6, bolt.ConnectError, False),
        (7, bolt.CallTimeoutError, True),
        (0x10, bolt.ConnectionLostError, True),
    ],
)
async def test_a_proxys_statuses(connect, status, error, may_have_run):
    async with HandServer() as proxy, Node() as node:
        refusing = asyncio.create_task(refuse_all(proxy, Frame(REPLY, 2, 0, status=status), []))
        async with connect([proxy.address, node.address], balancer=InOrder(), timeout=20) as client:
            with pytest.raises(error) as raised:
                await client.with_options(retries=0).invoke("x")
            assert (raised.value.status, raised.value.may_have_run) == (status, may_have_run)
            assert await client.with_options(idempotent=may_have_run).invoke("x") == node.address
        refusing.cancel()
