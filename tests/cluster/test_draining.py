"""How a server stops. test_processes.py does the same with signals."""

import asyncio
import socket
import threading
from contextlib import asynccontextmanager

import pytest

import bolt
from bolt._codec import decode_headers
from bolt._server import acceptor
from tests.cluster.nodes import InOrder, Node, addresses, answers, nodes
from tests.fault_proxy import FaultProxy
from tests.support import (
    ONEWAY,
    PATIENCE,
    REPLY,
    Wire,
    both_clients,
    request,
    server_with,
    until,
    wire_to,
)


@pytest.fixture
def short_linger(monkeypatch):
    monkeypatch.setattr(acceptor, "_LINGER", 0.1)


@pytest.fixture
def endless_linger(monkeypatch):
    """So a drain ends only because its clients have left."""
    monkeypatch.setattr(acceptor, "_LINGER", 600)


class Listing:
    """A registry."""

    def __init__(self):
        self.listed = False

    @asynccontextmanager
    async def publish(self, address, services):
        self.listed = True
        yield
        self.listed = False


def is_notice(frame):
    return (frame.type, frame.command, frame.id, frame.body) == (REPLY, 2, 0, b"")


@both_clients
async def test_taken_calls_finish_and_new_ones_go_elsewhere(connect, endless_linger):
    async with (
        nodes(2, drain_timeout=600) as both,
        connect(addresses(both), balancer=InOrder(), connections=2, retries=0, timeout=20) as client,
    ):
        leaving, staying = both
        leaving.gate.clear()
        taken = client.submit("taken")
        await until(lambda: leaving.ran)
        closing = asyncio.create_task(leaving.server.close())
        await until(lambda: not is_listening(leaving.address))
        assert await answers(client, 5) == {staying.address: 5}
        assert not closing.done()
        leaving.gate.set()
        assert await taken == leaving.address
        await asyncio.wait_for(closing, PATIENCE)


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


@both_clients
async def test_a_call_that_crosses_the_notice_is_moved_without_counting_as_a_retry(connect, endless_linger):
    async with (
        nodes(2, drain_timeout=600) as (leaving, staying),
        FaultProxy(leaving.address) as link,
        connect([link.address, staying.address], balancer=InOrder(), retries=0, timeout=20) as client,
    ):
        await client.invoke("first")
        link.stall()
        closing = asyncio.create_task(leaving.server.close())
        await until(lambda: not is_listening(leaving.address))
        call = client.submit("crossing")
        link.flow()
        assert await call == staying.address
        await asyncio.wait_for(closing, PATIENCE)
        assert (leaving.ran, leaving.server.stats().requests["busy"]) == (["first"], 1)


async def test_those_in_the_backlog_get_the_notice_and_a_marked_refusal(endless_linger):
    async with Node(drain_timeout=600) as node:
        host, port = node.address.split(":")
        # The loop does not run in between, so the server has accepted none of them.
        sockets = [socket.create_connection((host, int(port))) for _ in range(20)]
        closing = asyncio.create_task(node.server.close())
        for sock in sockets:
            wire = Wire(*await asyncio.open_connection(sock=sock))
            assert is_notice(await wire.receive())
            wire.send(request(1, "one way", type=ONEWAY), request(2))
            refusal = await wire.receive()
            assert (refusal.id, refusal.status) == (2, bolt.Status.BUSY)
            assert "bolt.refused" in decode_headers(refusal.header)
            await wire.close()
        await asyncio.wait_for(closing, PATIENCE)
        assert node.ran == 20 * ["one way"]


@both_clients
async def test_drain_timeout_ends_a_call_that_does_not(connect):
    async with Node(drain_timeout=0.05) as node, connect(node.address, timeout=600) as client:
        node.gate.clear()
        call = client.submit("endless")
        await until(lambda: node.ran)
        await asyncio.wait_for(node.server.close(), PATIENCE)
        with pytest.raises(bolt.ConnectionLostError) as raised:
            await call
        assert raised.value.may_have_run


async def test_a_peer_that_ignores_the_notice_and_keeps_calling_does_not_hold_the_server(short_linger):
    async with Node(drain_timeout=600) as node, wire_to(node.address) as wire, asyncio.timeout(PATIENCE):
        closing = asyncio.create_task(node.server.close())
        while await wire.receive():
            wire.send(request(1))
            await asyncio.sleep(0.005)
        await closing


async def test_a_large_reply_reaches_a_slow_reader(short_linger):
    async def large(request):
        return bytes(20_000_000)

    async with (
        server_with(large, drain_timeout=600) as server,
        FaultProxy(server.address) as link,
        bolt.AsyncClient(link.address, timeout=20) as client,
    ):
        link.mangle = lambda data, to_server: link.stall() or [data]
        call = client.submit("")
        await until(lambda: server.stats().requests["ok"])
        link.mangle = lambda data, to_server: [data]
        closing = asyncio.create_task(server.close())
        await asyncio.wait([closing], timeout=3 * acceptor._LINGER)
        link.flow()
        assert len(await call) == 20_000_000
        await closing


@both_clients
async def test_one_way_messages_that_were_taken_run_before_the_stop_hooks(connect):
    release, events = threading.Event(), []
    server = server_with(lambda text: release.wait(PATIENCE) and events.append(text), drain_timeout=600)
    server.on_stop(lambda: events.append("stopped"))
    async with server, connect(server.address) as client:
        for _ in range(50):
            await client.oneway("message")
        closing = asyncio.create_task(server.close())
        await until(lambda: not client.connections)
        release.set()
        await closing
    assert events == [*50 * ["message"], "stopped"]


async def test_new_clients_are_served_during_drain_delay():
    node = Node(registry=(registry := Listing()), drain_delay=600)
    await node.server.start()
    assert registry.listed
    closing = asyncio.create_task(node.server.close())
    await until(lambda: not registry.listed)
    async with bolt.AsyncClient(node.address) as client:
        assert await answers(client, 20) == {node.address: 20}
    assert not closing.done()  # The end of the loop cuts it short.


async def test_by_default_a_listed_server_serves_on_until_its_clients_have_left(monkeypatch):
    monkeypatch.setattr("bolt._server.server._REGISTRY_DRAIN_DELAY", 600)
    async with Node(registry=(registry := Listing())) as node:
        async with bolt.AsyncClient(node.address) as client:
            await client.ping()
            closing = asyncio.create_task(node.server.close())
            await until(lambda: not registry.listed)
            assert await answers(client, 20) == {node.address: 20}
        await asyncio.wait_for(closing, PATIENCE)


async def test_hooks_run_in_order_and_a_failing_stop_hook_spares_no_other():
    server, events = server_with(), []

    @server.on_start
    async def first():
        events.append("first")

    server.on_start(lambda: events.append("second"))
    server.on_stop(lambda: events.append("third") or 1 / 0)
    server.on_stop(lambda: events.append("fourth"))
    with pytest.raises(ZeroDivisionError):
        async with server:
            assert events == ["first", "second"]
    assert events == ["first", "second", "third", "fourth"]


async def test_a_server_gives_its_port_back_whether_it_ran_failed_or_never_started():
    ran, failed, unused = server_with(), server_with(), server_with()
    ports = [server.address for server in (ran, failed, unused)]
    for _ in range(2):
        async with ran, bolt.AsyncClient(ran.address) as client:
            assert await client.invoke("hello") == "hello"
    failed.on_start(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await failed.start()
    await unused.close()
    assert not any(map(is_listening, ports))


@pytest.mark.parametrize("form", ["127.0.0.1:0", "unix:{}/bolt.sock"])
async def test_an_address_in_use_is_named_and_its_owner_serves_on(form, tmp_path):
    async with Node(form.format(tmp_path)) as node, bolt.AsyncClient(node.address) as client:
        with pytest.raises(OSError, match=f"Cannot listen on {node.address}: Address already in use"):
            await server_with(address=node.address).start()
        assert await client.invoke("hello") == node.address


async def test_a_unix_socket_passes_from_a_killed_server_and_from_a_draining_one(tmp_path):
    path = tmp_path / "bolt.sock"
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(str(path))
    async with Node(f"unix:{path}", drain_timeout=600) as old, bolt.AsyncClient(old.address) as client:
        old.gate.clear()
        call = client.submit("old", timeout=20)
        await until(lambda: old.ran)
        closing = asyncio.create_task(old.server.close())
        await until(lambda: not path.exists())
        async with Node(old.address) as new:
            old.gate.set()
            await asyncio.gather(call, closing)
            await client.invoke("new")
            assert new.ran == ["new"]


async def test_a_registry_needs_a_service_and_advertise_a_registry():
    with pytest.raises(ValueError, match="this server has none"):
        await server_with(registry=Listing()).start()
    with pytest.raises(ValueError, match="needs a registry"):
        bolt.Server(advertise="shop.test")


@pytest.mark.parametrize("wait", [False, True], ids=["at once", "while serving"])
def test_any_thread_can_stop_a_run(wait):
    server = server_with()
    thread = threading.Thread(target=server.run, daemon=True)
    with bolt.Client(server.address, timeout=20) as client:
        thread.start()
        assert not wait or client.invoke("hello") == "hello"
        server.stop()
        thread.join(PATIENCE)
    assert not thread.is_alive()


async def test_java_only_logs_the_notice_and_gets_its_reply(jvm, short_linger):
    async with Node(drain_timeout=600) as node:
        with jvm.new("peer.BareClient", address=node.address) as client:
            node.gate.clear()
            before = len(jvm.log())
            call = asyncio.create_task(asyncio.to_thread(client.invoke, value="hi", type="java.lang.String"))
            await until(lambda: node.ran)
            closing = asyncio.create_task(node.server.close())
            await until(lambda: "Cannot find InvokeFuture" in jvm.log()[before:])
            node.gate.set()
            assert (await call)["value"] == node.address
            await asyncio.wait_for(closing, PATIENCE)
            assert "ERROR" not in jvm.log()[before:]
