from collections.abc import Callable, Sequence
from typing import Any, Final, Literal

from bolt._endpoint.tracer import Tracer

class Rpc:
    side: Final[Literal["client", "server"]]
    """Whether this end makes the call or serves it. Over duplex, a server makes calls too."""
    service: Final[str | None]
    """The service's unique name. None for a bare message, and for a request that found no handler."""
    method: Final[str | None]
    """The method's name, or a bare message's class. None for a request that found no handler."""
    peer: Final[str | None]
    """None until an outgoing call has a connection."""
    oneway: Final[bool]
    request: Final[Any]
    """A bare message, or the tuple of a method's arguments."""
    headers: Final[dict[str, str]]
    response: Final[Any]
    response_headers: Final[dict[str, str]]
    error: Final[BaseException | None]
    outcome: Final[str | None]
    """ok, error, busy or not_found; for a caller also timeout, cancelled or unavailable; for a server also
    expired, undecodable or dropped. None until the end."""
    attempt: Final[int]
    """Counts from 1. It is 0 on the serving side, and until an outgoing call has a connection."""
    will_retry: Final[bool]
    request_size: Final[int]
    response_size: Final[int]
    """The bytes of the body, after compression."""
    started: Final[float]
    """By `time.monotonic()`."""
    queue_time: Final[float]
    """The seconds that a request waited for its handler, or an outgoing call for its first connection."""
    duration: Final[float]
    """The seconds since `started`, as of the latest ending."""
    state: Final[dict[Any, Any]]
    """For what a tracer keeps from one hook to the next. Use the tracer as the key."""

class Hooks:
    tracers: Final[tuple[Tracer, ...]]
    def __init__(self, tracers: Sequence[Tracer], interceptors: Sequence[Callable[[Rpc], Any]]) -> None: ...
