"""TLS between our own ends."""

import asyncio
import random
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

import bolt
from bolt.testing import serve
from tests.fault_proxy import FaultProxy
from tests.support import STRING, HandServer, both_clients, server_with, until, wire_to

BIG = "x" * 256 * 1024
both_versions = pytest.mark.parametrize(
    "version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"]
)


def common_name(certificate):
    return dict(pair for pairs in certificate["subject"] for pair in pairs)["commonName"]


def name_of_caller(request):
    return common_name(bolt.context().connection.certificate)


async def refusal(client):
    with pytest.raises(bolt.ConnectError) as caught:
        await client.invoke("x", timeout=20)
    assert not caught.value.may_have_run
    return str(caught.value)


@both_clients
@both_versions
async def test_handlers_at_both_ends_see_the_peers_certificate(connect, version, authority):
    async with (
        server_with(name_of_caller, ssl=authority.server(mutual=True)) as server,
        connect(server.address, ssl=authority.client("shop", version)) as client,
    ):
        client.handler(STRING)(name_of_caller)
        assert await client.invoke("who am I?") == "shop"
        assert await server.connections[0].invoke("who am I?") == "server"


@both_clients
async def test_ssl_true_checks_the_certificate_and_the_name(connect, authority, monkeypatch):
    async with server_with(ssl=authority.server("localhost")) as server:
        by_name = server.address.replace("127.0.0.1", "localhost")
        async with connect(by_name, ssl=True) as client:
            assert "unable to get local issuer certificate" in await refusal(client)
        with authority.ca.cert_pem.tempfile() as trusted:
            monkeypatch.setenv("SSL_CERT_FILE", trusted)
            async with connect(by_name, ssl=True) as client:
                assert await client.invoke("x") == "x"
            async with connect(server.address, ssl=True) as client:
                assert "not valid for '127.0.0.1'" in await refusal(client)
            async with connect(server.address, ssl=True, server_name="localhost") as client:
                assert await client.invoke("x") == "x"


@both_clients
@both_versions
async def test_a_missing_client_certificate(connect, version, authority, caplog):
    async with (
        server_with(ssl=authority.server(mutual=True)) as server,
        connect(server.address, ssl=authority.client(version=version)) as client,
    ):
        assert "client certificate" in await refusal(client)
    assert "the peer sent no certificate" in caplog.text


async def test_a_client_certificate_from_another_authority(authority, stranger, caplog):
    context = stranger.client("shop")
    authority.ca.configure_trust(context)
    async with (
        server_with(ssl=authority.server(mutual=True)) as server,
        bolt.AsyncClient(server.address, ssl=context) as client,
    ):
        assert "client certificate" in await refusal(client)
    assert "the peer's certificate was rejected" in caplog.text


@both_clients
async def test_a_plaintext_server(connect, authority, caplog):
    async with server_with() as server, connect(server.address, ssl=authority.client()) as client:
        assert "does not speak TLS" in await refusal(client)
    assert "the peer speaks TLS and this end does not" in caplog.text


@both_clients
async def test_a_plaintext_client(connect, authority, caplog):
    async with server_with(ssl=authority.server()) as server, connect(server.address) as client:
        with pytest.raises(bolt.ConnectionLostError, match="if it expects TLS"):
            await client.invoke("x")
        await until(lambda: "the peer does not speak TLS" in caplog.text)


@both_clients
async def test_a_client_gives_up_a_silent_handshake(connect, authority):
    limits = bolt.Limits(handshake_timeout=0.02)
    async with HandServer() as peer, connect(peer.address, ssl=authority.client(), limits=limits) as client:
        assert "handshake_timeout (0.02 s)" in await refusal(client)
        await peer.wires[0].reader.read()  # Until the client has closed it.


@pytest.mark.parametrize("start", [b"", b"\x16\x03\x01"])
async def test_a_server_gives_up_a_silent_handshake(start, authority, caplog):
    async with (
        server_with(ssl=authority.server(), limits=bolt.Limits(handshake_timeout=0.05)) as server,
        wire_to(server.address) as wire,
    ):
        wire.send(start)
        assert await wire.receive() is None
        await until(lambda: "handshake_timeout (0.05 s)" in caplog.text)


@both_clients
async def test_a_thousand_calls_straight_after_each_reconnect(connect, authority):
    requests = [str(number) for number in range(1000)]
    async with (
        server_with(ssl=authority.server(mutual=True)) as server,
        FaultProxy(server.address) as proxy,
        connect(proxy.address, ssl=authority.client("shop"), timeout=20) as client,
    ):
        for _ in range(3):
            assert await asyncio.gather(*map(client.submit, requests)) == requests
            proxy.reset()
            await until(lambda: not client.stats().connections)
        assert proxy.accepted == 3


@both_clients
@pytest.mark.parametrize("protocol", [1, 2])
async def test_large_bodies_in_both_directions(connect, protocol, authority):
    bodies = [random.Random(size).randbytes(size) for size in (1, 16383, 16385, 32769, 300_000, 5_000_000)]
    server = server_with(ssl=authority.server())
    server.handler("[B")(bytes)
    async with (
        server,
        connect(server.address, ssl=authority.client(), protocol=protocol, timeout=20) as client,
    ):
        client.handler("[B")(bytes)
        await client.invoke("connect")
        ends = client, server.connections[0].with_options(timeout=20)
        assert await asyncio.gather(*(end.invoke(body) for end in ends for body in bodies)) == bodies * 2


@both_clients
async def test_records_survive_any_split(connect, authority):
    sizes = random.Random(1)

    def split(data, to_server):
        step = sizes.choice([1, 3, 7]) if len(data) < 200 else sizes.randrange(100, 5000)
        return [data[start : start + step] for start in range(0, len(data), step)]

    async with (
        server_with(ssl=authority.server()) as server,
        FaultProxy(server.address) as proxy,
        connect(proxy.address, ssl=authority.client(), timeout=20) as client,
    ):
        proxy.mangle = split
        for size in 1, 100, 20_000, 70_000:
            assert await client.invoke("x" * size) == "x" * size


@both_clients
async def test_a_damaged_record_breaks_the_connection(connect, authority):
    async with (
        server_with(ssl=authority.server()) as server,
        FaultProxy(server.address) as proxy,
        connect(proxy.address, ssl=authority.client(), timeout=20) as client,
    ):
        await client.invoke("connect")
        proxy.mangle = lambda data, to_server: [data if to_server else data[:-1] + bytes([data[-1] ^ 1])]
        with pytest.raises(bolt.ConnectionLostError, match=r"BAD_RECORD_MAC|RECORD_LAYER_FAILURE"):
            await client.invoke("x")


def test_sixteen_threads_share_one_session(authority):
    def work(number):
        for size in [10, 1000, 40_000, 10] * 25:
            request = f"{number}:{size}".ljust(size, "x")
            assert client.invoke(request) == request

    with (
        serve(server=server_with(ssl=authority.server())) as server,
        bolt.Client(server.address, ssl=authority.client(), timeout=20) as client,
        ThreadPoolExecutor(16) as pool,
    ):
        list(pool.map(work, range(16)))
        assert client.stats().connections_opened == 1


@both_clients
async def test_the_client_completes_a_shutdown_that_the_server_starts(connect, authority, caplog):
    async with (
        server_with(ssl=authority.server()) as server,
        connect(server.address, ssl=authority.client()) as client,
    ):
        await client.invoke("connect")
        await asyncio.wait_for(server.connections[0].close(timeout=600), 10)
        await until(lambda: not client.stats().connections)
    assert not caplog.records


@both_clients
async def test_close_delivers_one_way_messages(connect, authority):
    received = []
    async with server_with(received.append, ssl=authority.server()) as server:
        async with connect(server.address, ssl=authority.client()) as client:
            for _ in range(30):
                await client.oneway(BIG)
        await until(lambda: len(received) == 30)


@both_clients
@pytest.mark.parametrize("queued", [0, 60])
async def test_close_keeps_its_limit_when_the_peer_is_frozen(connect, queued, authority):
    async with (
        server_with(ssl=authority.server()) as server,
        FaultProxy(server.address) as proxy,
        connect(proxy.address, ssl=authority.client()) as client,
    ):
        await client.invoke("connect")
        links = [end.connections[0]._channel.transport for end in (client, server)]
        proxy.stall()
        calls = [end.submit(BIG, timeout=600) for end in (client, server.connections[0]) * queued]
        await asyncio.wait_for(asyncio.gather(client.close(timeout=0.05), server.close()), 10)
        failures = await asyncio.gather(*calls, return_exceptions=True)
        assert all(type(failure) is bolt.ConnectionLostError for failure in failures)
        await until(lambda: all(link.closed.done() for link in links))


def test_a_context_for_the_wrong_end_is_refused(authority):
    with pytest.raises(ValueError, match="CLIENT_AUTH"):
        bolt.Server(ssl=authority.client())
    with pytest.raises(ValueError, match="create_default_context"):
        bolt.Client("127.0.0.1:1", ssl=authority.server())
