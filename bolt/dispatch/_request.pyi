from collections.abc import Callable
from typing import Any, Final

from bolt._connection import Receiver
from bolt._endpoint.executor import Executor
from bolt.dispatch._context import Context

class Processor: ...

class Route(Processor):
    handler: Final[Callable[..., Any]]
    name: Final[str]
    is_async: Final[bool]
    executor: Final[Executor | None]

class Inbound(Receiver): ...

class Request(Context):
    serializer: Final[int]
    oneway: Final[bool]
    size: Final[int]
    received_at: Final[float]
    timeout: Final[float]
    route: Final[Route | None]
    outcome: Final[str | None]
    def run(self) -> None: ...
    def deliver(self) -> None: ...
    def on_loop(self, callback: Callable[[], None]) -> None: ...
