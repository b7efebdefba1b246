import asyncio
import socket
import threading
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from time import monotonic

import pytest

import bolt
from bolt._client import pool
from bolt._client.dialer import Dialer
from bolt.discovery import Static
from tests.cluster.nodes import InOrder, Node, Shop, addresses, answers, call_until, nodes, state
from tests.support import HandServer, both_clients, free_address, server_with, until

pytestmark = both_clients


@pytest.fixture
def dials(monkeypatch):
    """The time of each dial."""
    times, dial = [], Dialer.dial
    monkeypatch.setattr(Dialer, "dial", lambda *arguments: times.append(monotonic()) or dial(*arguments))
    return times


class Slammer(HandServer):
    """Like a proxy with nothing behind it, it closes whatever it accepts."""

    def _add(self, reader, writer):
        writer.transport.abort()


async def test_callers_share_the_dials_and_spread_over_the_connections(connect, dials):
    async def peer(request):
        return bolt.context().peer

    async with server_with(peer) as server, connect(server.address, connections=3, timeout=20) as client:
        assert not dials
        await asyncio.gather(*(client.invoke("") for _ in range(50)))
        await until(lambda: client.stats().addresses[server.address].connections == 3)
        assert len(await answers(client, 100)) == len(dials) == 3


async def test_connecting_ahead_fills_every_pool_that_it_can(connect):
    dead = free_address()
    async with nodes(3) as (first, second, unwanted):
        target = [first.address, dead, second.address, unwanted.address + "?weight=0"]
        async with connect(target, connections=2) as client:
            await client.connect()
            pools = client.stats().addresses.values()
            assert [(each.state, each.connections) for each in pools] == [
                ("ready", 2),
                ("down", 0),
                ("ready", 2),
                ("idle", 0),
            ]


async def test_three_failed_dials_are_a_connect_error_and_a_server_that_returns_is_used_at_once(
    connect, dials, monkeypatch
):
    monkeypatch.setattr(pool, "FIRST_BACKOFF", 600)
    monkeypatch.setattr(pool, "LONGEST_BACKOFF", 600)
    address = free_address()
    async with connect(address, timeout=20) as client:
        with pytest.raises(bolt.ConnectError, match=f"connection refused.*{address}") as raised:
            await client.invoke("hello")
        assert (len(dials), raised.value.may_have_run) == (3, False)
        async with Node(address):
            assert await client.invoke("hello") == address


async def test_connecting_ahead_fails_if_nothing_can_be_reached(connect):
    async with connect([free_address(), free_address()]) as client:
        with pytest.raises(bolt.ConnectError, match="connection refused"):
            await client.connect()


async def test_another_address_is_tried_before_a_second_dial(connect, dials):
    async with Node() as node:
        target = [*(free_address() for _ in range(4)), node.address]
        async with connect(target, balancer=InOrder(), retries=0) as client:
            assert await client.invoke("hello") == node.address
            assert len(dials) == 5


async def test_dials_follow_the_pool_and_not_the_callers(connect, dials):
    async with connect(free_address(), connections=2, timeout=20) as client:
        errors = await asyncio.gather(*(client.submit("") for _ in range(1000)), return_exceptions=True)
        assert {type(error) for error in errors} == {bolt.ConnectError}
        assert len(dials) < 10


async def test_a_peer_that_closes_every_connection_is_not_dialled_without_pause(connect, dials):
    async with Slammer() as slammer, connect(slammer.address, connections=50) as client:
        with suppress(bolt.ConnectError):
            await client.connect()
        assert len(dials) < 50


async def test_redials_back_off_with_jitter_up_to_a_cap_and_succeed(connect, dials, monkeypatch):
    monkeypatch.setattr(pool, "FIRST_BACKOFF", 0.01)
    monkeypatch.setattr(pool, "LONGEST_BACKOFF", 0.04)
    monkeypatch.setattr(pool, "_URGENT_SPACING", 0)
    monkeypatch.setattr(pool.random, "uniform", max)  # The jitter always adds its quarter.
    async with Node() as node, connect(node.address) as client:
        await client.connect()
        await node.server.close()
        # Without the cap, the last of these pauses alone would outlast the test's patience.
        await until(lambda: len(dials) > 14)
        assert min(later - earlier for earlier, later in pairwise(dials[4:])) > 0.045
        async with Node(node.address):
            await until(lambda: state(client, node.address) == "ready")
            assert client.stats().reconnects == 1


async def test_a_server_that_is_starting_gets_no_call(connect):
    late, loading, loaded = Node(free_address()), asyncio.Event(), asyncio.Event()

    @late.server.on_start
    async def load():
        loading.set()
        await loaded.wait()

    async with Node() as node, connect([late.address, node.address], balancer=InOrder()) as client:
        starting = asyncio.create_task(late.server.start())
        await loading.wait()
        assert await client.invoke("hello") == node.address
        loaded.set()
        await starting
        await late.server.close()


@pytest.mark.parametrize("ending", ["close", "remove"])
async def test_redialling_ends_with_the_client_or_the_address(connect, ending, dials, quick_pools):
    threads, tasks = set(threading.enumerate()), asyncio.all_tasks()
    dead = free_address()
    async with Node() as node:
        servers = Static([dead, node.address])
        async with connect(servers, balancer=InOrder()) as client:
            await client.invoke("hello")
            assert state(client, dead) == "down"
            if ending == "close":
                await client.close()
            else:
                servers.update(node.address)
                await until(lambda: dead not in client.stats().addresses)
            count = len(dials)
            await asyncio.sleep(4 * pool.FIRST_BACKOFF)
            assert len(dials) == count
    await until(lambda: set(threading.enumerate()) <= threads and asyncio.all_tasks() <= tasks)


async def test_closing_fails_the_calls_that_wait_for_a_connection(connect, dials):
    async with connect(free_address(), timeout=20) as client:
        call = client.submit("hello")
        await until(lambda: dials)
    with pytest.raises(bolt.ConnectError):
        await call


@pytest.mark.parametrize("form", ["[::1]:0", "localhost:0", "unix:{}/bolt.sock"])
async def test_each_kind_of_address_serves_and_takes_parameters(connect, form, tmp_path):
    async def remaining(request):
        return bolt.context().remaining

    async with (
        server_with(remaining, form.format(tmp_path)) as server,
        connect(server.address + "?weight=7&timeout=60000") as client,
    ):
        assert 30 < await client.invoke("") <= 60.001
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("listening", ["127.0.0.1:0", "[::1]:0"])
async def test_a_name_works_when_only_one_family_listens(connect, listening):
    async def both_families(name):
        return ["::1", "127.0.0.1"]

    async with Node(listening) as node:
        servers = Static("localhost:" + node.address.rpartition(":")[2], resolver=both_families)
        async with connect(servers, balancer="round_robin") as client:
            assert await answers(client, 10) == {node.address: 10}


async def test_a_removed_address_finishes_its_calls_and_is_then_closed(connect):
    async with nodes(2) as (old, new):
        servers = Static(old.address)
        async with connect(servers, timeout=20) as client:
            old.gate.clear()
            call = client.submit("slow")
            await until(lambda: old.ran)
            servers.update(new.address)
            await until(lambda: old.address not in client.stats().addresses)
            assert await answers(client, 5) == {new.address: 5}
            old.gate.set()
            assert await call == old.address
            await until(lambda: not old.server.connections)

            servers.update([])
            await until(lambda: not client.stats().addresses)
            with pytest.raises(bolt.ConnectError, match="there is no address"):
                await client.invoke("hello")


async def test_calls_follow_a_name_as_its_addresses_change(connect):
    records, failures = ["127.0.0.1"], []

    async def resolver(name):
        if not records:
            failures.append(name)
            raise socket.gaierror("no answer")
        return records

    async with Node() as a, Node(a.address.replace("127.0.0.1", "[::1]")) as b:
        servers = Static(a.address.replace("127.0.0.1", "shop.test"), resolver=resolver, refresh=0.01)
        async with connect(servers, balancer="round_robin") as client:
            assert await answers(client, 4) == {a.address: 4}
            records.append("::1")
            await call_until(client, b.address)
            assert set(await answers(client, 4)) == set(addresses([a, b]))
            records.remove("127.0.0.1")
            await until(lambda: not a.server.connections)
            records.clear()
            await until(lambda: len(failures) > 1)
            assert await answers(client, 4) == {b.address: 4}


async def test_a_users_discovery_may_fail_at_first_and_later(connect, caplog):
    class Flaky:
        per_service, watches = False, 0

        async def watch(self, service):
            self.watches += 1
            if self.watches == 2:
                yield [node.address]
            raise LookupError("the catalogue is away")

    async with Node() as node, connect(catalogue := Flaky()) as client:
        with pytest.raises(bolt.ConnectError, match="the catalogue is away"):
            await client.invoke("hello")
        assert await client.invoke("hello") == node.address
        await until(lambda: catalogue.watches > 2)
        assert await client.invoke("hello") == node.address
    assert caplog.text.count("the last addresses stay in use") == 1


async def test_a_service_with_neither_servers_nor_calls_is_forgotten(connect, monkeypatch):
    monkeypatch.setattr("bolt._client.cluster._DISUSE_TIME", 0.01)
    watched, listed = Counter(), {"demo.Shop"}

    class Catalogue:
        per_service = True

        async def watch(self, service):
            watched[service.interface] += 1
            try:
                yield [node.address] * (service.interface in listed)
                await asyncio.Future()
            finally:
                watched[service.interface] -= 1

    async with Node() as node, connect(Catalogue()) as client:
        assert await client.proxy(Shop).who_am_i() == node.address
        for number in range(20):
            with pytest.raises(bolt.ConnectError, match="no address"):
                await client.call(f"demo.Absent{number}", "get")
        await until(lambda: +watched == {"demo.Shop": 1})
        assert (client.stats().calls, client.stats().errors) == (21, {"ConnectError": 20})
        listed.add("demo.Absent0")
        with pytest.raises(bolt.NotFoundError):
            await client.call("demo.Absent0", "get")


async def test_a_discovery_that_ends_without_a_list_has_no_address(connect):
    class Silent:
        per_service = False

        async def watch(self, service):
            for nothing in ():
                yield nothing

    async with connect(Silent()) as client:
        with pytest.raises(bolt.ConnectError, match="no address"):
            await client.connect()
