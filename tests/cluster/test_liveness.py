import asyncio
import threading

import pytest

import bolt
from bolt._codec import Frame
from tests.cluster.nodes import InOrder, Node, answers, state
from tests.fault_proxy import FaultProxy
from tests.support import PATIENCE, REPLY, HandServer, both_clients, server_with, until, wire_to


@both_clients
async def test_three_unanswered_heartbeats_close_a_connection_that_is_still_written_to(connect):
    async with HandServer() as server, connect(server.address, heartbeat=0.03, timeout=20) as client:
        calls, commands = [client.submit("hello")], []
        wire = await server.accept()
        while frame := await wire.receive():
            commands.append(frame.command)
            if frame.command == 0 and commands.count(0) < 3:
                calls.append(client.submit("more"))
        assert commands.count(0) == 3
        with pytest.raises(bolt.ConnectionLostError, match="missed 3 heartbeats"):
            await calls[0]
        await client.close(0)
        await asyncio.gather(*calls, return_exceptions=True)


@both_clients
async def test_any_frame_clears_the_count_of_misses(connect):
    async with HandServer() as server, connect(server.address, heartbeat=0.04) as client:
        await client.connect()
        wire = await server.accept()
        assert (await wire.receive()).command == 0
        wire.send(Frame(REPLY, 2, 12345))
        later = 0
        while await wire.receive():
            later += 1
        assert later >= 3


@both_clients
async def test_a_silent_link_gets_no_call_until_it_answers_again(connect, quick_pools, monkeypatch):
    monkeypatch.setattr("bolt._client.pool._GREETING_TIME", 0.1)
    async with (
        Node() as far,
        Node() as near,
        FaultProxy(far.address) as link,
        connect([link.address, near.address], balancer=InOrder(), heartbeat=0.08, timeout=20) as client,
    ):
        assert await client.invoke("hello") == far.address
        link.swallow = True
        with pytest.raises(bolt.ConnectionLostError, match="heartbeats"):
            await client.invoke("lost")
        await until(lambda: link.accepted > 1)  # It accepts connections all the while.
        assert await answers(client, 5) == {near.address: 5}
        link.swallow = False
        await until(lambda: state(client, link.address) == "ready")
        assert await client.invoke("hello") == far.address


@both_clients
async def test_a_blocking_handler_outlasts_many_heartbeats(connect):
    release, heartbeats = threading.Event(), []

    def handler(request):
        return request == "quick" or release.wait(PATIENCE)

    async with (
        server_with(handler) as server,
        FaultProxy(server.address) as link,
        connect(link.address, heartbeat=0.08, timeout=20) as client,
    ):
        slow = client.submit("slow")
        assert await client.invoke("quick")
        link.mangle = lambda data, to_server: heartbeats.extend([data] * to_server) or [data]
        await until(lambda: len(heartbeats) >= 5)
        release.set()
        assert await slow
        assert link.accepted == 1


async def test_the_server_closes_an_idle_connection_but_not_one_whose_call_runs():
    async with (
        Node(idle_timeout=0.2) as node,
        bolt.AsyncClient(node.address, heartbeat=None, timeout=20) as client,
    ):
        node.gate.clear()
        call = client.submit("slow")
        await until(lambda: node.ran)
        async with wire_to(node.address) as idle:
            assert await idle.receive() is None
        node.gate.set()
        assert await call == node.address
        await until(lambda: not client.connections)
        assert await client.invoke("again") == node.address


def test_a_server_that_has_stopped_reading_is_not_taken_for_dead():
    async def main():
        async with (
            Node(limits=bolt.Limits(max_requests=1)) as node,
            bolt.AsyncClient(node.address, heartbeat=0.6, timeout=20) as client,
        ):
            node.gate.clear()
            call = client.submit("slow")
            await asyncio.wait([call], timeout=5 * 0.6)
            node.gate.set()
            assert await call == node.address

    asyncio.run(main())


async def test_clients_of_each_protocol_share_a_server_through_heartbeats(jvm):
    async def idle_then_call(protocol, crc, java):
        requests, replies = [], []
        async with FaultProxy(server.address) as link:
            link.mangle = lambda data, to_server: (requests if to_server else replies).append(data) or [data]
            if java:
                with jvm.new("peer.BareClient", address=link.address, protocol=protocol, crc=crc) as client:
                    await asyncio.to_thread(client.connect, heartbeatMs=100)
                    await until(lambda: len(replies) > 3)
                    answer = await asyncio.to_thread(client.invoke, value="hi", type="java.lang.String")
                    assert answer["value"] == "hi"
            else:
                async with bolt.AsyncClient(link.address, protocol=protocol, heartbeat=0.1) as client:
                    await client.connect()
                    await until(lambda: len(replies) > 3)
                    assert await client.invoke("hi") == "hi"
            assert link.accepted == 1
        # A frame starts with its protocol, and in protocol 2 with the version after it.
        assert len({data[:protocol] for data in requests + replies}) == 1
        assert requests[0][0] == protocol

    async with server_with() as server:
        kinds = [(1, False, True), (2, False, True), (2, True, True), (1, False, False), (2, True, False)]
        await asyncio.gather(*(idle_then_call(*kind) for kind in kinds))
