"""The connections to one address, as a state machine."""

import asyncio
import random
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import StrEnum, auto
from time import monotonic

from bolt._core.engine import Call, Channel, Scheduler
from bolt._endpoint.connection import Connection
from bolt._util.log import log
from bolt.discovery.address import Address
from bolt.errors import BoltError, ConnectError
from bolt.stats import AddressStats

Dial = Callable[[Address], Awaitable[Connection]]

FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 8.0
_URGENT_SPACING = 0.25  # Between dials that callers wait for, however many they are.
_GREETING_TIME = 1.0
_STRIKES = 5
_STRIKE_SPAN = 0.5  # One burst of refusals is no reason to set an address aside.
_PROBE_POLL = 0.02


class State(StrEnum):
    IDLE = auto()
    """Not used yet."""
    CONNECTING = auto()
    """The first dial is under way."""
    READY = auto()
    SET_ASIDE = auto()
    """Connected, but its calls keep timing out or being refused."""
    PROBING = auto()
    """Set aside, and open to one call that decides whether it stays so."""
    DOWN = auto()
    """Without a connection, and redialled in the background."""
    CLOSED = auto()


_NEXT = {
    State.IDLE: {State.CONNECTING},
    State.CONNECTING: {State.READY, State.DOWN},
    State.READY: {State.SET_ASIDE, State.DOWN},
    State.SET_ASIDE: {State.PROBING, State.READY, State.DOWN},
    State.PROBING: {State.SET_ASIDE, State.READY, State.DOWN},
    State.DOWN: {State.READY},
    State.CLOSED: set(),
}


class Pool:
    """Keeps `size` shared connections open from its first use on. Only `strike` works off the loop."""

    def __init__(self, address: Address, size: int, dial: Dial, scheduler: Scheduler) -> None:
        self.address = address
        self.size = size
        self.state = State.IDLE
        self.channels: tuple[Channel, ...] = ()
        self.watchers: set[Callable[[], None]] = set()
        self.failed_dials = 0
        """In a row."""
        self.setbacks = 0
        """All the dials that have failed and the connections that were lost."""
        self.last_dial = 0.0
        self.last_error: BoltError | None = None
        self.reconnects = 0
        self._dial = dial
        self._scheduler = scheduler
        self._waiting: OrderedDict[Call, None] = OrderedDict()
        self._urgent = False
        self._wake = asyncio.Event()
        self._dialling: asyncio.Task[None] | None = None
        self._probing: asyncio.Task[None] | None = None
        self._probe: Call | None = None
        self._strikes = self._replies_at_strike = 0
        self._first_strike = 0.0

    @property
    def in_flight(self) -> int:
        count = len(self._waiting)
        for channel in self.channels:
            count += channel.in_flight
        return count

    @property
    def has_room(self) -> bool:
        return self.state is not State.CLOSED and len(self.channels) < self.size

    def stats(self) -> AddressStats:
        error = None if self.last_error is None else str(self.last_error)
        return AddressStats(self.state.value, len(self.channels), self.in_flight, self.reconnects, error)

    def take(self, call: Call) -> None:
        """Sends the call, or keeps it until the next dial has ended and then has it placed again."""
        if not self.channels:
            call.wait_in(self._waiting)
            self.hurry()
            return
        if self.state is State.PROBING and not call.oneway:
            self._probe = call
            self._enter(State.SET_ASIDE)
        call.send(random.choice(self.channels))

    def hurry(self) -> None:
        """Someone waits for a connection, so dial without the back-off."""
        self._urgent = True
        self._wake.set()
        if self.state is State.IDLE:
            self._dialling = self._scheduler.spawn(self._keep_filled())
            self._enter(State.CONNECTING)

    def close(self) -> None:
        """Stops dialling. Calls in flight finish, and those that wait go elsewhere."""
        self.state = State.CLOSED
        for task in self._dialling, self._probing:
            if task is not None:
                task.cancel()
        for channel in self.channels:
            channel.retire()
        self._release_waiting()

    def _enter(self, state: State) -> None:
        assert state is self.state or state in _NEXT[self.state], f"{self.state} cannot become {state}"
        self.state = state
        for watcher in list(self.watchers):
            watcher()

    def _release_waiting(self) -> None:
        for call in take_all(self._waiting):
            call.place()

    # Dialling

    async def _keep_filled(self) -> None:
        while True:
            setbacks = self.setbacks
            while self.setbacks == setbacks:
                await (self._open_one() if self.has_room else self._woken())
            await self._back_off()

    async def _woken(self) -> None:
        self._wake.clear()
        await self._wake.wait()

    async def _open_one(self) -> None:
        self.last_dial = monotonic()
        try:
            connection = await self._dial(self.address)
            if self.state is State.DOWN and not self._urgent:
                await _require_answer(connection)
            self._add(connection)
        except ConnectError as error:
            self._note_failure(error)
        self._urgent = False
        self._release_waiting()
        for channel in self.channels:
            channel.flush()  # The offer of features, unless a call has taken it along.

    async def _back_off(self) -> None:
        jitter = random.uniform(0.75, 1.25)
        doublings = min(max(self.failed_dials - 1, 0), 8)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(FIRST_BACKOFF * 2**doublings, LONGEST_BACKOFF) * jitter):
                while not self._urgent:
                    await self._woken()
        spacing = min(_URGENT_SPACING, 0.05 * 2**doublings) * jitter
        await asyncio.sleep(self.last_dial + spacing - monotonic())

    def _add(self, connection: Connection) -> None:
        if connection.closed or connection._channel.retiring:
            raise ConnectError(str(connection.close_reason or "the peer is shutting down"))
        connection._channel.observers.append(self._on_change)
        self.channels += (connection._channel,)
        self.reconnects += self.last_error is not None
        self.failed_dials = self._strikes = 0
        if len(self.channels) == self.size:
            self.last_error = None
        self._enter(State.READY if len(self.channels) == 1 else self.state)

    def _note_failure(self, error: ConnectError) -> None:
        if not self.failed_dials:
            log.info("Cannot connect to %s: %s", self.address, error)
        self.failed_dials += 1
        self._note_setback(error)

    def _on_change(self, ending: Channel) -> None:
        if self.state is State.CLOSED or ending not in self.channels:
            return
        self.channels = tuple(channel for channel in self.channels if channel is not ending)
        self._note_setback(ending.error or ConnectError("the peer is shutting down"))

    def _note_setback(self, error: BoltError) -> None:
        self.setbacks += 1
        self.last_error = error
        self._wake.set()
        if not self.channels and self._probing is not None:
            self._probing.cancel()
        self._enter(self.state if self.channels else State.DOWN)

    # Setting aside

    def strike(self) -> None:
        """A call timed out or was refused. Any other reply since the last strike starts the count anew."""
        now, replies = monotonic(), self._replies()
        if replies != self._replies_at_strike or not self._strikes:
            self._strikes, self._first_strike, self._replies_at_strike = 0, now, replies
        self._strikes += 1
        if self._strikes >= _STRIKES and now - self._first_strike >= _STRIKE_SPAN:
            self._strikes = 0
            self._scheduler.post(self._set_aside)

    def _replies(self) -> int:
        return sum(channel.replies for channel in self.channels)

    def _set_aside(self) -> None:
        if self.state is State.READY:
            log.info("Setting %s aside, as its calls keep failing", self.address)
            self._probing = self._scheduler.spawn(self._probe_until_well(self._replies()))
            self._enter(State.SET_ASIDE)

    async def _probe_until_well(self, replies: int) -> None:
        # With a real call, because a server whose handlers hang still answers heartbeats.
        rest, rested_at = FIRST_BACKOFF, monotonic() + FIRST_BACKOFF
        self._probe = None
        while self._replies() <= replies:
            if self._probe is not None:
                if self._probe.done:
                    rest = min(2 * rest, LONGEST_BACKOFF)
                    self._probe, rested_at = None, monotonic() + rest
            elif self.state is State.SET_ASIDE and monotonic() >= rested_at:
                self._enter(State.PROBING)
            replies = min(replies, self._replies())  # A connection that closes takes its count along.
            await asyncio.sleep(_PROBE_POLL)
        self._probe = None
        self._enter(State.READY)


def take_all(queue: OrderedDict[Call, None]) -> list[Call]:
    """Empties the queue first, as its calls may join it again, and their threads may take them out."""
    calls = list(queue)
    queue.clear()
    return calls


async def _require_answer(connection: Connection) -> None:
    """A frozen server, or a proxy with nothing behind it, accepts connections too."""
    try:
        await connection.ping(timeout=_GREETING_TIME)
    except BoltError as error:
        connection._channel.retire()
        raise ConnectError(f"the first heartbeat got no answer: {error.message}") from None
    except asyncio.CancelledError:
        connection._channel.retire()
        raise


class Pools:
    """A client's pools. Services that share an address share its pool."""

    def __init__(self, size: int, dial: Dial, scheduler: Scheduler) -> None:
        self.by_address: dict[str, Pool] = {}
        self._size, self._dial, self._scheduler = size, dial, scheduler

    def join(self, address: Address, watcher: Callable[[], None]) -> Pool:
        pool = self.by_address.get(str(address))
        if pool is None:
            pool = self.by_address[str(address)] = Pool(address, self._size, self._dial, self._scheduler)
        pool.watchers.add(watcher)
        return pool

    def leave(self, pool: Pool, watcher: Callable[[], None]) -> None:
        pool.watchers.remove(watcher)
        if not pool.watchers:
            del self.by_address[str(pool.address)]
            pool.close()
