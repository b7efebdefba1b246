import asyncio
from collections import OrderedDict
from typing import Any, Final, Self

from bolt._pending import Pending, Table
from bolt.errors import BoltError
from bolt.limits import Limits

class Outgoing(Pending):
    oneway: Final[bool]
    channel: Final[Channel | None]
    def wait_in(self, queue: OrderedDict[Self, None]) -> None: ...

class Receiver: ...

class Link:
    channel: Final[Channel]
    closed: Final[asyncio.Future[None]]
    def unsent(self) -> int: ...
    def close(self, flush: bool) -> None: ...

class Channel:
    owner: Any
    refusal: str | None
    link: Final[Link]
    peer: Final[str]
    table: Final[Table]
    error: Final[BoltError | None]
    last_read: Final[float]
    last_write: Final[float]
    partial_since: Final[float]
    flushed: Final[int]
    requests: Final[int]
    replies: Final[int]
    in_flight: Final[int]
    reading: Final[bool]
    retiring: Final[bool]
    sent_oneway: Final[bool]
    def __init__(self, link: Link, receiver: Receiver, peer: str, limits: Limits, protocol: int) -> None: ...
    def flush(self) -> None: ...
    def send_heartbeat(self, *, answer: bool) -> None: ...
    def send_notice(self) -> None: ...
    def trim(self) -> None: ...
    def retire(self) -> None: ...
    def close(self, error: BoltError, flush: bool = False) -> None: ...
