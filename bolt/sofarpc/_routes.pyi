from collections.abc import Callable
from typing import Any, Final

from bolt.discovery import ServiceKey
from bolt.dispatch._request import Processor, Route
from bolt.dispatch.executor import Executor
from bolt.formats import Format
from bolt.sofarpc.declarations import Method
from bolt.sofarpc.provider import Provider, Reader

class MethodRoute(Route):
    service: Final[ServiceKey]
    method: Final[Method]
    def __init__(
        self,
        handler: Callable[..., Any],
        service: ServiceKey,
        method: Method,
        executor: Executor | None,
        format: Format,
    ) -> None: ...

class ServiceProcessor(Processor):
    readers: Final[dict[tuple[Any, ...], Reader]]
    def __init__(self, provider: Provider) -> None: ...
