"""Heartbeats, and the time limits of an open connection."""

from dataclasses import dataclass

from bolt._connection import Channel
from bolt.errors import BoltError, ConnectionLostError, ProtocolError
from bolt.limits import Limits, require_positive

_MISSES = 3
_SIGN_OF_LIFE = 0.5  # The peer's heartbeat is unknown here, and may be quick.


@dataclass(frozen=True, slots=True)
class Liveness:
    """A client has a `heartbeat` and a server an `idle_timeout`."""

    limits: Limits
    heartbeat: float | None = None
    idle_timeout: float | None = None

    def __post_init__(self) -> None:
        for name in "heartbeat", "idle_timeout":
            if (seconds := getattr(self, name)) is not None:
                require_positive(name, seconds)

    @property
    def period(self) -> float:
        """How often to check."""
        limits = self.heartbeat, self.idle_timeout, self.limits.frame_timeout, self.limits.write_timeout
        return min(1.0, *(seconds / 4 for seconds in limits if seconds))


class Pulse:
    """What the checks remember about one connection."""

    __slots__ = ("_busy_at", "_channel", "_delivered", "_delivered_at", "_probed_at", "_probes")

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._busy_at = self._delivered_at = self._probed_at = channel.last_read
        self._delivered = self._probes = 0

    def check(self, rules: Liveness, now: float) -> BoltError | None:
        """Sends a heartbeat if one is due. Returns the reason to close the connection, if there is one."""
        channel, limits = self._channel, rules.limits
        unsent = channel.link.unsent()
        if not unsent or channel.flushed - unsent != self._delivered:
            self._delivered, self._delivered_at = channel.flushed - unsent, now
        elif now - max(self._delivered_at, channel.last_read) > limits.write_timeout:
            return ConnectionLostError(f"the peer read nothing for write_timeout ({limits.write_timeout} s)")

        if not channel.reading:
            # The silence is this end's doing, and the peer's heartbeats go unread: say that all is well.
            self._busy_at, self._probes = now, 0
            if not unsent and now - channel.last_write > _SIGN_OF_LIFE:
                channel.send_heartbeat(answer=True)
            return None
        if channel.partial_since and now - channel.partial_since > limits.frame_timeout:
            return ProtocolError(f"a frame stayed half sent for frame_timeout ({limits.frame_timeout} s)")
        if channel.requests or channel.in_flight:
            self._busy_at = now
        if rules.idle_timeout and now - max(self._busy_at, channel.last_read) > rules.idle_timeout:
            return ConnectionLostError(f"the peer sent nothing for idle_timeout ({rules.idle_timeout} s)")
        return self._probe(rules.heartbeat, now) if rules.heartbeat else None

    def _probe(self, interval: float, now: float) -> BoltError | None:
        channel = self._channel
        if channel.last_read > self._probed_at:
            self._probes = 0
        quiet_since = self._probed_at if self._probes else min(channel.last_read, channel.last_write)
        if now - quiet_since < interval:
            return None
        if self._probes == _MISSES:
            return ConnectionLostError(f"the peer missed {_MISSES} heartbeats")
        self._probes, self._probed_at = self._probes + 1, now
        channel.send_heartbeat(answer=False)
        return None
