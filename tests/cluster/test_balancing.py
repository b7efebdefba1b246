"""The balancers, in real calls. test_balancers.py has their distributions."""

import asyncio
import time

import pytest

import bolt
from tests.cluster.nodes import InOrder, Shop, addresses, answers, call_until, nodes, state
from tests.support import both_clients, free_address, server_with, until

pytestmark = both_clients

NAMES = ["random", "round_robin", "weighted_round_robin", "least_loaded", "local_first", "consistent_hash"]


@pytest.mark.parametrize("balancer", [name for name in NAMES if name != "consistent_hash"])
async def test_only_servers_that_are_up_and_have_weight_get_calls(connect, balancer):
    async with nodes(3) as (*wanted, unwanted):
        target = [*addresses(wanted), unwanted.address + "?weight=0", free_address()]
        async with connect(target, balancer=balancer) as client:
            assert {await client.invoke(str(key)) for key in range(60)} == set(addresses(wanted))
        assert unwanted.server.stats().connections_opened == 0


@pytest.mark.parametrize(
    ("balancer", "share"),
    [("random", range(120, 180)), ("weighted_round_robin", [150]), ("round_robin", [100])],
)
async def test_calls_follow_the_weights_from_the_first_on(connect, balancer, share):
    async with (
        nodes(2) as (heavy, light),
        connect([heavy.address + "?weight=300", light.address], balancer=balancer) as client,
    ):
        assert (await answers(client, 200))[heavy.address] in share


@pytest.mark.parametrize("balancer", NAMES)
async def test_with_weight_0_everywhere_all_get_calls(connect, balancer):
    async with (
        nodes(2) as both,
        connect([node.address + "?weight=0" for node in both], balancer=balancer) as client,
    ):
        await client.connect()
        assert {await client.invoke(str(key)) for key in range(60)} == set(addresses(both))


async def test_weight_0_moves_no_key_on_the_ring(connect):
    async def owners(target):
        async with connect(target, balancer="consistent_hash") as client:
            return [await client.invoke(str(key)) for key in range(60)]

    async with nodes(2) as (first, second):
        expected = await owners([first.address, second.address])
        assert await owners([first.address + "?weight=0", second.address]) == expected


async def test_a_server_gets_its_weight_when_it_is_warm(connect):
    async with nodes(2) as (cold, warm):
        started = time.time()
        warming = f"{cold.address}?startTime={int(started * 1000)}&warmupTime=200&warmupWeight=0"
        async with connect([warming, warm.address], balancer=InOrder()) as client:
            await call_until(client, cold.address)
            assert time.time() - started > 0.199


async def test_least_loaded_avoids_a_server_that_is_slow(connect):
    async with nodes(2) as both, connect(addresses(both), balancer="least_loaded", timeout=20) as client:
        slow, quick = both
        await client.connect()
        slow.gate.clear()
        stuck = []
        while not slow.ran:
            stuck.append(client.submit("slow"))
            await until(lambda: slow.ran or stuck[-1].done())
        assert await answers(client, 30) == {quick.address: 30}
        slow.gate.set()
        await asyncio.gather(*stuck)


async def test_keys_stay_with_their_server_and_only_a_lost_ones_move(connect):
    async def owners():
        return {key: await shop.hold(key) for key in map(str, range(60))}

    async with nodes(3) as three, connect(addresses(three), balancer="consistent_hash") as client:
        shop, lost = client.proxy(Shop), three[0]
        before = await owners()
        for key, owner in before.items():
            assert await client.with_options(hash_key=key).invoke("other") == owner
        with pytest.raises(TypeError, match="hash"):
            await client.with_options(hash_key=object()).invoke("hello")
        await lost.server.close()
        await until(lambda: state(client, lost.address) == "down")
        moved = {key for key, owner in (await owners()).items() if owner != before[key]}
        assert moved == {key for key, owner in before.items() if owner == lost.address} != set()


async def test_a_users_balancer_sees_members_and_keys(connect):
    class ByWeight:
        def picker(self, members):
            return lambda call: next(member for member in members if str(member.weight) == call.hash_key)

    async with (
        nodes(2) as (one, two),
        connect([one.address + "?weight=1", two.address + "?weight=2"], balancer=ByWeight()) as client,
    ):
        assert [await client.invoke(key) for key in "1221"] == addresses([one, two, two, one])


@pytest.mark.parametrize("where", ["picker", "pick"])
@pytest.mark.parametrize("kind", [LookupError, StopIteration])
async def test_a_balancer_that_raises_fails_calls_until_it_is_well(connect, where, kind):
    class Moody:
        broken = where

        def check(self, place):
            if self.broken == place:
                raise kind("not today")

        def picker(self, members):
            self.check("picker")
            return lambda call: self.check("pick") or members[0]

    async def fails():
        with pytest.raises(Exception) as raised:
            await client.submit("hello")
        assert "not today" in repr([raised.value, raised.value.__cause__])

    async with nodes(3) as three, connect(addresses(three), balancer=(moody := Moody())) as client:
        await fails()
        moody.broken = None
        assert await client.invoke("hello") == three[0].address
        moody.broken = where
        await three[0].server.close()
        await until(lambda: state(client, three[0].address) == "down")
        await fails()
        moody.broken = None
        assert await client.invoke("hello") == three[1].address


async def test_a_balancer_must_pick_a_member(connect):
    class Confused:
        def picker(self, members):
            return lambda call: members[0].address

    async with connect(free_address(), balancer=Confused()) as client:
        with pytest.raises(TypeError, match="must pick one of its members, not Address"):
            await client.invoke("hello")


async def test_the_providers_timeout_counts_only_if_the_caller_has_none(connect):
    async def remaining(request):
        await asyncio.sleep(float(request))
        return bolt.context().remaining

    async with server_with(remaining) as server:
        async with connect(server.address + "?timeout=50") as client:
            await client.connect()
            with pytest.raises(bolt.CallTimeoutError, match=r"after 0\.05 s"):
                await client.invoke("600")
            assert await client.invoke("0", timeout=60) > 30
        async with connect(server.address + "?timeout=50", timeout=60) as client:
            assert await client.invoke("0") > 30
