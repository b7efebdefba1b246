"""Features are agreed one hop at a time, and no other peer gets a frame that could do it harm."""

import asyncio

import pytest

import bolt
from bolt._codec import Frame, decode_headers, encode_headers
from bolt._core import engine
from tests.interop.support import Tap, java_caller
from tests.support import (
    ONEWAY,
    REPLY,
    HandServer,
    both_clients,
    heartbeat,
    reply,
    request,
    server_with,
    until,
    wire_to,
)


@pytest.fixture(autouse=True)
def features(monkeypatch):
    monkeypatch.setattr(engine, "FEATURES", frozenset({"one", "two"}))


def agreed(end):
    (connection,) = end.connections
    assert not connection._channel.features.is_pending
    return connection._channel.features.agreed


@both_clients
@pytest.mark.parametrize("protocol", [1, 2])
async def test_both_ends_know_by_the_first_reply(connect, protocol):
    async with server_with() as server, connect(server.address, protocol=protocol) as client:
        await client.invoke("x")
        assert agreed(client) == agreed(server) == {"one", "two"}


@both_clients
async def test_the_first_call_does_not_wait_for_the_answer(connect):
    async with HandServer() as peer, connect(peer.address, timeout=20) as client:
        call = client.submit("x")
        wire = await peer.accept()
        offer, first = await wire.receive_any(), await wire.receive_any()
        assert (offer.command, decode_headers(offer.header)) == (0, {"bolt.offer": "one,two"})
        accept = Frame(REPLY, 0, offer.id, header=encode_headers({"bolt.accept": "two,three"}))
        wire.send(accept, reply(first.id, "y"))
        assert await call == "y"
        assert agreed(client) == {"two"}


async def test_an_echo_of_the_offer_and_a_header_on_a_call_prove_nothing():
    passed_on = encode_headers({"bolt.offer": "one", "bolt.accept": "one"})
    async with HandServer() as peer, bolt.AsyncClient(peer.address, timeout=20) as client:
        call = client.submit("x")
        wire = await peer.accept()
        offer, first = await wire.receive_any(), await wire.receive_any()
        wire.send(Frame(REPLY, 0, offer.id, header=offer.header), reply(first.id, "y", header=passed_on))
        await call
        assert not agreed(client)
    async with server_with() as server, wire_to(server.address) as wire:
        wire.send(heartbeat(1, header=b"no map"), request(2, header=passed_on))
        assert [(await wire.receive()).header for _ in range(2)] == [b"", b""]
        assert not agreed(server)


@pytest.mark.parametrize("protocol", [1, 2])
async def test_java_agrees_to_none_and_logs_nothing(jvm, java_server, protocol):
    before = jvm.log()
    async with bolt.AsyncClient(java_server.address(), protocol=protocol, timeout=20) as client:
        assert await client.invoke("x") == "x"
        await until(lambda: not client.connections[0]._channel.features.is_pending)
        assert not agreed(client)
    assert "eartbeat" not in jvm.log().removeprefix(before)


async def test_a_sign_of_life_completes_none_of_javas_calls(jvm):
    async def wait(text):
        await release.wait()
        return text

    release = asyncio.Event()
    async with (
        server_with(wait, limits=bolt.Limits(max_requests=2), idle_timeout=1) as server,
        Tap(server.address) as tap,
        java_caller(jvm, "peer.BareClient", tap.address) as java,
    ):
        slow = asyncio.create_task(java.invoke(value="slow", timeoutMs=60_000))
        await until(lambda: server.stats().requests_in_flight)
        for _ in range(3):
            await java.invoke(value="message", style="oneway")
        await until(lambda: sum(frame.type == REPLY for frame in tap.to_server) == 2)
        assert [frame.type for frame in tap.to_client] == [1, 1]
        release.set()
        assert (await slow)["value"] == "slow"
        assert not agreed(server)


async def test_a_peer_whose_ids_have_wrapped_to_the_notices_gets_no_notice():
    async def wait(text):
        await release.wait()
        return text

    release = asyncio.Event()
    async with server_with(wait, drain_timeout=20) as server, wire_to(server.address) as wire:
        wire.send(request(0), request(1, type=ONEWAY))
        await until(lambda: server.stats().requests_in_flight == 2)
        closing = asyncio.create_task(server.close())
        await until(lambda: server.connections[0]._channel.requests.refusal)
        release.set()
        answer = await wire.receive()
        assert (answer.id, answer.status) == (0, 0) and answer.body
        await wire.close()
        await closing
