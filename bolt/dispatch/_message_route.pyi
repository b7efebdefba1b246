from collections.abc import Callable
from typing import Any

from bolt._endpoint.executor import Executor
from bolt.dispatch._request import Route
from bolt.serializers._format import Format

class MessageRoute(Route):
    def __init__(
        self,
        handler: Callable[..., Any],
        class_name: str,
        executor: Executor | None,
        request_type: Any,
        result_type: Any,
        format: Format,
    ) -> None: ...
