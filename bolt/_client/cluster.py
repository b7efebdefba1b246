"""Chooses the connection for each call, among the addresses of one target or service."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import aclosing
from copy import copy
from functools import partial

from bolt._client.balancers import Balancer, ConsistentHash
from bolt._client.failover import History, Remedy, RetryBudget, remedy_for
from bolt._client.pool import Pool, Pools, State, take_all
from bolt._core.engine import Call, ChannelGroup, Destination, Scheduler
from bolt._util.log import log
from bolt.discovery import Discovery, ServiceKey
from bolt.discovery.address import Address, parse_addresses
from bolt.errors import BoltError, CallTimeoutError, ConnectError, ServerBusyError

_DIAL_ATTEMPTS = 3
_LOOKUP_PAUSE = 0.25
_DISUSE_TIME = 30.0
_HEALTHY = {State.IDLE, State.CONNECTING, State.READY, State.PROBING}


class Member(ChannelGroup):
    """An address as the balancer sees it."""

    __slots__ = ("address", "pool", "weight")

    def __init__(self, address: Address, pool: Pool) -> None:
        self.address, self.pool = address, pool
        self.weight, self.timeout = address.weight, address.timeout or 0

    def count_in_flight(self) -> int:
        return self.pool.in_flight

    def note_choice(self, call: Call) -> None:
        call.history = History(chosen=self.pool)


class Cluster(Destination):
    """Callers' threads use `choose` and `should_retry`, which read snapshots. All else runs on the loop."""

    def __init__(
        self,
        scheduler: Scheduler,
        pools: Pools,
        discovery: Discovery,
        service: ServiceKey | None,
        balancer: Balancer,
        on_disuse: Callable[["Cluster"], None],
    ) -> None:
        super().__init__(scheduler)
        self.retries = 0
        self._budget = RetryBudget()
        self._pools, self._discovery, self.service, self._balancer = pools, discovery, service, balancer
        self._members: dict[str, Member] = {}
        self._usable: list[tuple[Member, int]] = []
        self.choose: Callable[[Call], Member] | None = None
        self._listed = False
        self._awaiting_list: OrderedDict[Call, None] = OrderedDict()
        self._pausing: OrderedDict[Call, None] = OrderedDict()
        self._lookup: asyncio.Task[None] | None = None
        self._lookup_error: BoltError | None = None
        self._warm_up: asyncio.TimerHandle | None = None
        self._on_disuse = on_disuse
        self._review: asyncio.TimerHandle | None = None
        self._changed = asyncio.Event()
        self._closed = False

    def place(self, call: Call) -> None:
        if self._closed:
            call.fail(ConnectError("the client is closed"))
        elif not self._listed:
            call.wait_in(self._awaiting_list)
            self._look_up()
        elif call.history and call.history.pause:
            pause, call.history.pause = call.history.pause, 0
            call.wait_in(self._pausing)
            self.scheduler.later(pause, call.place)
        else:
            history = call.history = call.history or History()
            try:
                pool = self._next_pool(call, history)
            except Exception as error:  # A user's balancer may raise anything.
                call.fail(error)
            else:
                history.chosen, history.waited = pool, not pool.channels
                pool.take(call)

    def _next_pool(self, call: Call, history: History) -> Pool:
        chosen = history.chosen
        if chosen is not None and chosen.state in _HEALTHY:
            return chosen
        if chosen is not None and history.waited and chosen.state is State.DOWN:
            history.tried.add(chosen)
            history.failed_dials += 1
            if not self._usable and self._is_hopeless(history.failed_dials):
                raise self._connect_error(chosen)
        usable = [member for member, _ in self._usable]
        untried = [member for member in usable if member.pool not in history.tried]
        if self.choose is None:
            member = self._longest_undialled(history)
        elif untried and len(untried) < len(usable):
            member = self._balancer.picker(untried)(call)
        else:
            member = self.choose(call)
        if member.timeout:
            call.take_providers_timeout(member.timeout)
        return member.pool

    def _is_hopeless(self, failed_dials: int) -> bool:
        """Dials that others have waited for count too, once the call has seen each address fail."""
        pools = self._wanted_pools()
        known_down = all(pool.failed_dials >= _DIAL_ATTEMPTS for pool in pools)
        return failed_dials >= _DIAL_ATTEMPTS or (known_down and failed_dials >= len(pools))

    def _longest_undialled(self, history: History) -> Member:
        members = [member for member in self._members.values() if member.weight]
        if not members:
            raise ConnectError(
                f"there is no address for {self.service}" if self.service else "there is no address"
            )
        return min(members, key=lambda member: (member.pool in history.tried, member.pool.last_dial))

    def _connect_error(self, pool: Pool) -> ConnectError:
        error = ConnectError(f"cannot connect: {pool.last_error}", peer=str(pool.address))
        error.__cause__ = pool.last_error and pool.last_error.__cause__
        return error

    def should_retry(self, call: Call, error: BoltError) -> bool:
        remedy = remedy_for(error, call.idempotent)
        member = self._members.get(call.peer or "")
        if member and isinstance(error, CallTimeoutError | ServerBusyError) and remedy is not Remedy.MOVE:
            member.pool.strike()
        if remedy is Remedy.NONE or self._closed or call.remaining <= 0:
            return False
        history = call.history = call.history or History()
        history.chosen = None
        if member:
            history.tried.add(member.pool)
        if all(other.pool in history.tried for other, _ in self._usable):
            if remedy is Remedy.RETRY_ELSEWHERE:
                return False
            history.pause_before_returning()
            if history.pause >= call.remaining:
                return False
        if remedy is not Remedy.MOVE:
            history.retries += 1
            if history.retries > call.retries or not self._budget.spend(self.calls):
                return False
        self.retries += 1
        return True

    async def connect(self) -> None:
        """Dials every address. Fails only if none can be reached."""
        if not self._listed:
            self._look_up()
            self._lookup_error = None
        while not self._listed:
            await self._next_change()
            if self._lookup_error is not None:
                raise copy(self._lookup_error)
        pools = self._wanted_pools()
        give_up_at = {pool: pool.setbacks + _DIAL_ATTEMPTS for pool in pools}
        while pools := [pool for pool in pools if pool.has_room and pool.setbacks < give_up_at[pool]]:
            for pool in pools:
                pool.hurry()
            await self._next_change()
        if not any(pool.channels for pool in self._wanted_pools()):
            raise self._connect_error(self._longest_undialled(History()).pool)

    def _wanted_pools(self) -> list[Pool]:
        return [member.pool for member in self._members.values() if member.weight]

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
        if self._closed:
            raise ConnectError("the client is closed")

    def close(self) -> None:
        self._closed = True
        if self._lookup is not None:
            self._lookup.cancel()
        if self._review is not None:
            self._review.cancel()
        self._update([])
        for call in take_all(self._pausing):
            call.place()

    # Membership

    def _look_up(self) -> None:
        if self._lookup is None:
            self._lookup = self.scheduler.spawn(self._follow())
        if self._review is None and self.service is not None:
            self._review_use(calls_before=None)

    def _review_use(self, calls_before: int | None) -> None:
        """Stops watching a service that has neither servers nor calls: a gateway's callers name any."""
        awaits_list = self._lookup is not None and not self._listed
        if self._members or awaits_list or self.calls != calls_before:
            self._review = self.scheduler.later(_DISUSE_TIME, partial(self._review_use, self.calls))
            return
        if self._lookup is not None:
            self._lookup.cancel()
        # A thread that has just found this cluster only starts the watch again.
        self._lookup, self._review, self._listed = None, None, False
        self._on_disuse(self)

    async def _follow(self) -> None:
        while True:
            try:
                async with aclosing(self._discovery.watch(self.service)) as lists:
                    async for addresses in lists:
                        self._update(parse_addresses(addresses))
                if not self._listed:
                    self._update([])
                return
            except Exception as cause:
                self._note_failed_lookup(cause)
            await asyncio.sleep(_LOOKUP_PAUSE)
            if not self._listed and not self._awaiting_list and self._lookup_error is not None:
                self._lookup = None  # Until the next call asks.
                return

    def _note_failed_lookup(self, cause: Exception) -> None:
        if self._listed and self._lookup_error is None:
            log.warning("Discovery failed, so the last addresses stay in use: %r", cause)
        error = cause if isinstance(cause, ConnectError) else ConnectError(f"discovery failed: {cause!r}")
        self._lookup_error = error
        self._changed.set()
        for call in take_all(self._awaiting_list):
            call.fail(copy(error))

    def _update(self, addresses: Sequence[Address]) -> None:
        before, members = self._members, {}
        for address in addresses:
            known = before.get(str(address))
            if known is None or known.address != address:
                known = Member(address, self._pools.join(address, self._refresh))
            members[str(address)] = known
        self._members, self._listed, self._lookup_error = members, True, None
        self._refresh()
        for name in before.keys() - members.keys():
            self._pools.leave(before[name].pool, self._refresh)
        for call in take_all(self._awaiting_list):
            call.place()

    def _refresh(self) -> None:
        """Brings the snapshots up to date with the pools and the clock."""
        now, members = time.time(), self._members.values()
        weights = [member.address.weight_at(now) for member in members]
        # As in Java, weight 0 keeps calls away only while another server has more, and never on a hash ring.
        least = 0 if any(weights) and not isinstance(self._balancer, ConsistentHash) else 1
        for member, weight in zip(members, weights, strict=True):
            member.weight = max(weight, least)
            member.channels = () if member.pool.state is State.PROBING else member.pool.channels
        weighted = [member for member in members if member.weight]
        usable = [member for member in weighted if member.pool.state in _HEALTHY] or [
            member for member in weighted if member.channels
        ]
        if (snapshot := [(member, member.weight) for member in usable]) != self._usable:
            self._usable, self.choose = snapshot, self._balancer.picker(usable) if usable else None
        only = usable[0] if usable and len(members) == 1 else None
        self.channels, self.timeout = (only.channels, only.timeout) if only else ((), 0)
        self._changed.set()

        if self._warm_up is not None:
            self._warm_up.cancel()
        ends = [end for member in members if (end := member.address.warm_at) is not None and end >= now]
        self._warm_up = self.scheduler.later(min(ends) - now + 0.001, self._refresh) if ends else None
