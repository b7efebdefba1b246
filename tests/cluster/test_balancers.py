import math
import struct
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum, StrEnum
from itertools import groupby
from random import Random
from types import SimpleNamespace
from uuid import UUID

import pytest

from bolt import java
from bolt._client.balancers import (
    ConsistentHash,
    LeastLoaded,
    LocalFirst,
    RoundRobin,
    WeightedRandom,
    WeightedRoundRobin,
    balancer_for,
)
from bolt._client.ring import java_text
from bolt.discovery.address import Address, parse_address

NAMES = ["random", "round_robin", "weighted_round_robin", "consistent_hash", "local_first", "least_loaded"]
Day = IntEnum("Day", "MONDAY TUESDAY WEDNESDAY")


@dataclass(eq=False)
class Server:
    address: Address
    weight: int = 100
    in_flight: int = 0


def servers(*weights):
    return [Server(Address(f"203.0.113.{number}", 12200), weight) for number, weight in enumerate(weights, 1)]


def call(key=""):
    return SimpleNamespace(hash_key=key)


def picks(balancer, members, keys):
    pick = balancer.picker(members)
    return [pick(call(key)) for key in keys]


def counts(chosen, members):
    counted = Counter(chosen)
    return [counted[member] for member in members]


def shares(balancer, members):
    return [count / 20_000 for count in counts(picks(balancer, members, range(20_000)), members)]


@pytest.mark.parametrize("name", NAMES)
def test_a_lone_member_gets_every_call(name):
    members = servers(1)
    members[0].in_flight = 5
    assert picks(balancer_for(name), members, range(3)) == members * 3


@pytest.mark.parametrize("name", NAMES)
def test_the_first_picks_of_new_pickers_are_spread(name):
    balancer, members = balancer_for(name), servers(100, 100, 100)
    assert min(counts([balancer.picker(members)(call(key)) for key in range(900)], members)) > 180


@pytest.mark.parametrize("name", NAMES)
def test_threads_share_a_picker(name):
    members = servers(100, 100, 100, 100)
    pick = balancer_for(name).picker(members)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            batches = list(pool.map(lambda n: [pick(call(n * 1000 + i)) for i in range(1000)], range(8)))
    finally:
        sys.setswitchinterval(interval)
    chosen = [member for batch in batches for member in batch]
    assert counts(chosen, members) == pytest.approx([2000] * 4, rel=0.25)


@pytest.mark.parametrize("balancer", [WeightedRandom, LocalFirst, LeastLoaded, WeightedRoundRobin])
@pytest.mark.parametrize("weights", [(10, 290, 700), (1, 50, 100), (11, 290, 700)], ids=str)
def test_shares_follow_the_weights(balancer, weights):
    expected = [weight / sum(weights) for weight in weights]
    assert shares(balancer(seed=1), servers(*weights)) == pytest.approx(expected, abs=0.01)


def test_forked_processes_pick_differently_and_leave_the_programs_randomness_alone():
    program = """if True:
        import os, random, types
        from bolt._client.balancers import WeightedRandom
        state = random.getstate()
        pick = WeightedRandom().picker([types.SimpleNamespace(weight=1, n=n) for n in range(100)])
        child = os.fork()
        os.write(1, b"%a\\n" % [pick(None).n for _ in range(20)])
        if child:
            os.wait()
            assert random.getstate() == state
    """
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert len(set(output.splitlines())) == 2


def test_round_robin_takes_turns_whatever_the_weights():
    members = servers(1, 100, 5)
    chosen = picks(RoundRobin(seed=1), members, range(9))
    assert set(chosen[:3]) == set(members)
    assert chosen == chosen[:3] * 3


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("weights", "turns", "longest_run"),
    [((500, 100, 100), [5, 1, 1], 4), ((300, 200, 100), [3, 2, 1], 2), ((100, 101), [100, 101], 2)],
)
def test_weighted_round_robin_is_exact_and_smooth(seed, weights, turns, longest_run):
    members = servers(*weights)
    chosen = picks(WeightedRoundRobin(seed=seed), members, range(2 * sum(turns)))
    assert counts(chosen[: sum(turns)], members) == turns
    assert chosen == chosen[: sum(turns)] * 2
    assert max(len(list(run)) for _, run in groupby(chosen)) <= longest_run


def test_weighted_round_robin_takes_any_weights():
    members = servers(2**31 - 1, 2**30, 1)
    assert shares(WeightedRoundRobin(seed=1), members) == pytest.approx([2 / 3, 1 / 3, 0], abs=0.001)


def test_local_first_prefers_this_machine():
    members = [*servers(1000), Server(Address("127.0.0.1", 1), 300), Server(Address(path="/a.sock"), 100)]
    assert shares(LocalFirst(seed=1), members) == pytest.approx([0, 0.75, 0.25], abs=0.01)


@pytest.mark.parametrize("size", [2, 5])
def test_least_loaded_never_picks_the_busiest(size):
    members = servers(*[100] * size)
    members[0].in_flight = 1
    assert members[0] not in picks(LeastLoaded(seed=1), members, range(1000))


def test_least_loaded_keeps_load_in_proportion_to_weight():
    members = servers(100, 300)
    pick = LeastLoaded(seed=1).picker(members)
    for _ in range(400):
        pick(call()).in_flight += 1
    assert [member.in_flight for member in members] == pytest.approx([100, 300], abs=3)


@pytest.mark.parametrize(("size", "load"), [(3, 5), (3, 40), (20, 40), (100, 10)])
def test_least_loaded_leaves_the_busiest_server_far_less_above_the_mean_than_chance_does(size, load):
    def excess(balancer):
        members, running, rng, peaks = servers(*[100] * size), [], Random(1), []
        pick = balancer(seed=1).picker(members)
        for number in range(10_000):
            if len(running) == size * load:
                running.pop(rng.randrange(len(running))).in_flight -= 1
            running.append(pick(call()))
            running[-1].in_flight += 1
            if number > 2000 and number % 37 == 0:
                peaks.append(max(member.in_flight for member in members) - load)
        return sum(peaks)

    assert excess(LeastLoaded) < 0.6 * excess(WeightedRandom)


def test_least_loaded_does_not_flood_an_idle_server_that_is_warming_up():
    members = servers(1, 99)
    members[1].in_flight = 10
    assert shares(LeastLoaded(seed=1), members)[0] == pytest.approx(0.01, abs=0.005)


def test_removing_a_server_moves_only_its_keys():
    members = servers(*[100] * 5)
    before = picks(ConsistentHash(), members, range(10_000))
    after = picks(ConsistentHash(), members[1:], range(10_000))
    assert counts(before, members) == pytest.approx([2000] * 5, rel=0.25)
    assert all(old is new or old is members[0] for old, new in zip(before, after, strict=True))
    assert {new for old, new in zip(before, after, strict=True) if old is members[0]} == set(members[1:])


def test_keys_that_python_finds_equal_keep_their_own_servers():
    members, keys = servers(*[100] * 50), [1, True, 1.0, Decimal("1.00"), Day.MONDAY]
    alone = [picks(ConsistentHash(), members, [key])[0] for key in keys]
    assert len(set(alone)) > 1
    assert picks(ConsistentHash(), members, keys * 3) == alone * 3


def test_a_subclass_is_hashed_as_what_it_travels_as():
    class Wrapped(int):
        def __repr__(self):
            return "Wrapped(5)"

    assert java_text(Wrapped(5)) == "5"
    assert java_text(StrEnum("Colour", {"RED": "r"}).RED) == "RED"
    assert java_text(java.named("a.Size", rename={"big": "XL"})(StrEnum("Size", ["big"])).big) == "XL"


@pytest.mark.parametrize("key", [None, b"a", ["a"], object()])
def test_a_key_without_stable_text_is_refused(key):
    with pytest.raises(TypeError, match=f"{type(key).__name__}.*hash_key="):
        picks(ConsistentHash(), servers(100), [key])


def float32(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def sample_keys():
    random = Random(1)
    special = [0.0, -0.0, 1e7, 9999999.0, 1e-3, 9.9e-4, 1e16, -1.5e300, math.inf, -math.inf, math.nan]
    return {
        "str": ["", "订单", "😀", "\ud800", "x" * 1000, *(f"user-{n}" for n in range(3000))],
        "int": [0, -1, 2**63, *(random.getrandbits(60) for _ in range(100))],
        "bool": [True, False],
        "float": [*special, *(random.uniform(-1, 1) * 10 ** random.randint(-12, 15) for _ in range(300))],
        "Float": [java.Float(float32(each)) for each in (*special[:6], 0.1, 3.14, -2.5e-7, 19.99, 1.5e7)],
        "Decimal": [*map(Decimal, ["0", "-0.00", "1.50", "1E+3", "0.000001", "1E-7", "-12.5E+40", "9" * 50])],
        "UUID": [UUID(int=random.getrandbits(128)) for _ in range(20)],
        "Day": list(Day),
    }


@pytest.mark.parametrize("kind", sample_keys())
def test_keys_go_where_sofarpc_sends_them(jvm, kind):
    # The first two share their points, since host and port are joined with nothing between them.
    urls = ["10.0.0.1:12200", "10.0.0.11:2200", *(f"10.0.1.{n}:12200?weight={n}" for n in range(1, 30))]
    members = [Server(parse_address(url)) for url in urls]
    keys = sample_keys()[kind]
    texts = [
        str(struct.unpack("q", struct.pack("d", key))[0] if kind.lower() == "float" else key) for key in keys
    ]
    placed = jvm.call("cluster.Ring.place", addresses=urls, kind=kind, keys=texts)
    expected = [members[urls.index(url)] for url in placed]
    assert picks(ConsistentHash(), members, keys) == expected
    assert [picks(ConsistentHash(), members, [key])[0] for key in keys] == expected


def test_balancer_for():
    own = SimpleNamespace(picker=lambda members: lambda call: members[0])
    members = servers(1, 2)
    assert picks(balancer_for(own), members, range(2)) == [members[0]] * 2
    assert type(balancer_for(" Round-Robin ")) is RoundRobin
    with pytest.raises(ValueError, match=r"'fastest'.*'least_loaded'"):
        balancer_for("fastest")
    for wrong in (RoundRobin, None):
        with pytest.raises(TypeError, match="instance with a picker"):
            balancer_for(wrong)
