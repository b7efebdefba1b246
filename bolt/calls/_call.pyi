from collections.abc import Callable
from typing import Any, Final

from bolt._connection import Channel, Outgoing
from bolt._core.failures import Reply
from bolt._driver import Driver
from bolt._endpoint.executor import Executor
from bolt.discovery import ServiceKey
from bolt.errors import BoltError
from bolt.serializers._format import Format

class Operation:
    name: Final[str]
    service: Final[ServiceKey | None]
    format: Final[Format]
    def error_of(self, reply: Reply) -> BaseException: ...

class Lane:
    channels: tuple[Channel, ...]
    timeout: float
    @property
    def in_flight(self) -> int: ...
    def count_in_flight(self) -> int: ...
    def note_choice(self, call: Call) -> None: ...

class Target(Lane):
    choose: Callable[[Call], Any] | None
    ahead: list[Any] | None
    driver: Final[Driver]
    calls: Final[int]
    queued_bytes: Final[int]
    errors: Final[dict[str, int]]
    def __init__(self, driver: Driver) -> None: ...
    def place(self, call: Call) -> None: ...
    def should_retry(self, call: Call, error: BoltError) -> bool: ...

class Origin:
    target: Target | None
    targets: dict[Any, Any] | None
    completions: Executor
    def forget_targets(self) -> None: ...
    def resolve(self, service: ServiceKey | None) -> Target: ...

class Call(Outgoing):
    history: Any
    operation: Final[Operation]
    started: Final[float]
    remaining: Final[float]
    peer: Final[str | None]
    done: Final[bool]
    hash_key: Final[object]
    idempotent: Final[bool]
    retries: Final[int]
    def place(self) -> None: ...
    def send(self, channel: Channel) -> None: ...
    def take_providers_timeout(self, timeout: float) -> None: ...
    def fail(self, error: BaseException) -> None: ...
    def abandon(self) -> None: ...
