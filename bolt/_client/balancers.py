"""The ways to choose a server for a call.

Pickers are called from any thread and with no lock, so what changes from call to call lives in lists and
iterators written in C, whose steps are atomic. What is costly to prepare waits for a picker's second call,
which the picker made for a retry never gets.
"""

import math
import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import accumulate, cycle, repeat, starmap
from random import Random
from typing import Protocol, TypeVar, cast, runtime_checkable

from bolt.discovery.address import Address, is_local

_MAX_TURNS = 20_000
_MAX_CACHED_KEYS = 4096
_MAX_CACHED_KEY_LENGTH = 128

# Not the `random` module's generator, whose sequence belongs to the program that seeds it.
_shared_random = Random()
os.register_at_fork(after_in_child=_shared_random.seed)

_is_local = lru_cache(maxsize=4096)(is_local)


class Member(Protocol):
    """A server that can take a call."""

    @property
    def address(self) -> Address: ...

    @property
    def weight(self) -> int:
        """The weight in force now, which is always above 0."""

    @property
    def in_flight(self) -> int:
        """How many of this client's calls it has yet to answer."""


class Keyed(Protocol):
    """The call to place."""

    @property
    def hash_key(self) -> object:
        """The `hash_key` option, else the first argument, else the empty string."""


M = TypeVar("M", bound=Member)


@runtime_checkable
class Balancer(Protocol):
    """Chooses among servers. Implement this to balance in your own way."""

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        """Returns the function that picks one of `members`, of which there is at least one, for a call.

        It is asked anew whenever the usable members or their weights change, and for each retry with the
        members not yet tried. The function is called from any number of threads at once.
        """


def _in_order(picks: Iterator[M]) -> Callable[[Keyed], M]:
    """A picker that runs no Python code. The call, which it ignores, goes to `next` as its default."""
    return cast(Callable[[Keyed], M], partial(next, picks))


class _Randomized:
    def __init__(self, *, seed: int | None = None) -> None:
        self._random = _shared_random if seed is None else Random(seed)

    def _draws(self, members: Sequence[Member]) -> Iterator[int]:
        """Endless random indexes into `members`, in proportion to their weights."""
        *sums, total = accumulate(member.weight for member in members)
        bounds = [partial_sum / total for partial_sum in sums]
        return map(bisect_right, repeat(bounds), starmap(self._random.random, repeat(())))


class WeightedRandom(_Randomized):
    """Picks at random, in proportion to the weights."""

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        return _in_order(map(list(members).__getitem__, self._draws(members)))


class LocalFirst(WeightedRandom):
    """Picks among the servers on this machine, and among the others only if there is none."""

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        local = [member for member in members if member.address.path or _is_local(member.address.host)]
        return super().picker(local or members)


class LeastLoaded(_Randomized):
    """Picks two servers, and takes the one with fewer calls in flight for its weight."""

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        choices, draws = tuple(members), self._draws(members)
        offsets = cycle(self._random.sample(range(1, len(choices)), len(choices) - 1) or [0])

        def pick(call: Keyed) -> M:
            index = next(draws)
            first = choices[index]
            if load := first.in_flight:
                second = choices[index - next(offsets)]
                # Counting this call keeps an idle server of low weight from drawing more than its share.
                if (second.in_flight + 1) * first.weight <= load * second.weight:
                    return second
            return first

        return pick


class RoundRobin(_Randomized):
    """Takes each server in turn, whatever its weight."""

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        # A fixed start would send every retry, and every new client's first call, to the same server.
        start = self._random.randrange(len(members))
        return _in_order(cycle([*members[start:], *members[:start]]))


class WeightedRoundRobin(_Randomized):
    """Gives each server as many turns in a round as its weight, spread evenly over the round."""

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        choices = tuple(members)
        counts = _turns_per_round([member.weight for member in choices])
        # Each member starts at its own phase, so that those of equal weight do not come in a bunch.
        shift = self._random.random()
        phases = [(shift + index / len(choices)) % 1 for index in range(len(choices))]

        def schedule(most_turns: int) -> list[M]:
            times = sorted(
                ((turn + phases[index]) / count, index)
                for index, count in enumerate(counts)
                for turn in range(min(count, most_turns))
            )
            return [choices[index] for _, index in times]

        @cache
        def later_turns() -> Iterator[M]:
            first, *rest = schedule(_MAX_TURNS)
            return cycle([*rest, first])

        first_turn = iter(schedule(1)[:1])
        return lambda call: next(first_turn, None) or next(later_turns())


def _turns_per_round(weights: Sequence[int]) -> list[int]:
    """The weights in lowest terms, rounded if a round would otherwise be too long to keep."""
    unit = max(math.gcd(*weights), sum(weights) / _MAX_TURNS)
    return [max(1, round(weight / unit)) for weight in weights]


class ConsistentHash:
    """Sends equal keys to the same server, the one that SOFARPC's `consistentHash` picks."""

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        from bolt._client import ring  # Its imports take longer than the rest of this package.

        choices = tuple(members)
        addresses = [member.address for member in choices]
        known: dict[str, M] = {}
        built: tuple[list[int], list[int]] | None = None
        used = False

        def pick(call: Keyed) -> M:
            nonlocal built, used
            key = call.hash_key
            text = key if type(key) is str else ring.java_text(key)
            if (member := known.get(text)) is not None:
                return member
            if built is None:
                if not used:
                    used = True
                    return choices[ring.find_owner(addresses, ring.position(text))]
                built = ring.build(addresses)
            points, owners = built
            member = choices[owners[bisect_left(points, ring.position(text))]]
            if len(text) <= _MAX_CACHED_KEY_LENGTH:
                if len(known) >= _MAX_CACHED_KEYS:
                    known.clear()
                known[text] = member
            return member

        return pick


class _Guarded:
    """Makes whatever goes wrong in a user's balancer the error of a call."""

    def __init__(self, balancer: Balancer) -> None:
        self._balancer = balancer

    def picker(self, members: Sequence[M]) -> Callable[[Keyed], M]:
        balancer, known = self._balancer, set(map(id, members))
        pick = None
        with suppress(Exception):  # Each call then asks again, and so gets the error.
            pick = balancer.picker(list(members))

        def guarded(call: Keyed) -> M:
            try:
                member = (pick or balancer.picker(list(members)))(call)
            except StopIteration as error:  # No future can carry this one.
                raise RuntimeError(f"{balancer!r} raised StopIteration") from error
            if id(member) not in known:
                raise TypeError(f"{balancer!r} must pick one of its members, not {member!r}")
            return member

        return guarded


_BY_NAME: dict[str, Callable[[], Balancer]] = {
    "random": WeightedRandom,
    "round_robin": RoundRobin,
    "weighted_round_robin": WeightedRoundRobin,
    "consistent_hash": ConsistentHash,
    "local_first": LocalFirst,
    "least_loaded": LeastLoaded,
}


def balancer_for(balancer: str | Balancer) -> Balancer:
    """Returns the balancer of that name, or the user's own."""
    names = ", ".join(map(repr, _BY_NAME))
    if isinstance(balancer, str):
        if create := _BY_NAME.get(balancer.strip().lower().replace("-", "_")):
            return create()
        raise ValueError(f"Unknown balancer {balancer!r}: use one of {names}")
    if isinstance(balancer, type) or not isinstance(balancer, Balancer):
        raise TypeError(
            f"A balancer must be one of {names} or an instance with a picker method, not {balancer!r}"
        )
    return _Guarded(balancer)
