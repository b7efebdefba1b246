from collections.abc import Callable
from typing import Any, Final

from bolt._endpoint.executor import Executor
from bolt._sofarpc.declarations import Method
from bolt._sofarpc.provider import Provider, Reader
from bolt.discovery import ServiceKey
from bolt.dispatch._request import Processor, Route
from bolt.serializers._format import Format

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
