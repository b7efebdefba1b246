"""Mutual TLS with SOFABolt, in both roles."""

import asyncio

import pytest

import bolt
from tests.fault_proxy import FaultProxy
from tests.peers.jvm import JavaError, make_keystore
from tests.support import both_clients, server_with, until
from tests.trust.test_tls import name_of_caller, refusal


@pytest.fixture(scope="module")
def keystore(jvm_for, authority, tmp_path_factory):
    identity = authority.ca.issue_cert("127.0.0.1", common_name="java")
    with (
        identity.cert_chain_pems[0].tempfile() as certificate,
        identity.private_key_pem.tempfile() as key,
        authority.ca.cert_pem.tempfile() as trusted,
    ):
        path = tmp_path_factory.mktemp("java") / "store.p12"
        return make_keystore(path, certificate=certificate, key=key, authority=trusted)


@pytest.fixture(scope="module")
def java_address(jvm_for, keystore):
    with jvm_for(3).new("peer.BareServer", keystore=keystore, mutual=True) as server:
        yield server.address()


@both_clients
async def test_a_thousand_calls_straight_after_each_reconnect(connect, java_address, authority):
    requests = [str(number) for number in range(1000)]
    async with (
        FaultProxy(java_address) as proxy,
        connect(proxy.address, ssl=authority.client("shop"), timeout=20) as client,
    ):
        for _ in range(2):
            for start in range(0, 1000, 250):  # SOFABolt's default queue holds 600.
                batch = requests[start : start + 250]
                assert await asyncio.gather(*map(client.submit, batch)) == batch
            assert await client.invoke("x" * 500_000) == "x" * 500_000
            proxy.reset()
            await until(lambda: not client.stats().connections)


@both_clients
async def test_each_mistake_has_its_own_error(connect, java_address, authority, stranger):
    async def outcome(**settings):
        async with connect(java_address, **settings) as client:
            return await refusal(client)

    wrong_authority, wrong_name, anonymous = await asyncio.gather(
        outcome(ssl=stranger.client("shop")),
        outcome(ssl=authority.client("shop"), server_name="other.test"),
        outcome(ssl=authority.client()),
    )
    assert "certificate was rejected" in wrong_authority and "not valid for" not in wrong_authority
    assert "not valid for 'other.test'" in wrong_name
    assert "client certificate" in anonymous
    async with connect(java_address) as client:
        with pytest.raises(bolt.BoltError, match=r"TLS.*see the ssl setting"):
            await client.invoke("x", timeout=20)


@both_clients
async def test_a_plaintext_java_server(connect, java_server, authority):
    async with connect(java_server.address(), ssl=authority.client()) as client:
        assert "does not speak TLS" in await refusal(client)


async def test_java_calls_us_after_each_reconnect(jvm, keystore, authority):
    async with server_with(name_of_caller, ssl=authority.server(mutual=True)) as server:
        for _ in range(2):
            with jvm.new("peer.BareClient", address=server.address, keystore=keystore) as client:

                def call(count):
                    return [client.invoke(value="x", type="java.lang.String")["value"] for _ in range(count)]

                replies = await asyncio.gather(*(asyncio.to_thread(call, 250) for _ in range(4)))
            assert replies == [["java"] * 250] * 4


async def test_we_refuse_a_plaintext_java_client(jvm, authority, caplog):
    async with server_with(ssl=authority.server()) as server:
        with jvm.new("peer.BareClient", address=server.address) as client, pytest.raises(JavaError):
            await asyncio.to_thread(client.invoke, value="x", type="java.lang.String")
    assert "the peer does not speak TLS" in caplog.text
