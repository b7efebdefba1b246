from collections.abc import Callable
from typing import Any

from bolt._body import Codec
from bolt.discovery import ServiceKey
from bolt.formats import Format
from bolt.sofarpc.declarations import Method

class RequestWriter(Codec):
    def __init__(self, service: ServiceKey, method: Method, format: Format) -> None: ...

class RequestReader(Codec):
    def __init__(
        self, find: Callable[[dict[str, Any]], tuple[object, dict[str, Any], bytes]], format: Format
    ) -> None: ...

class ResponseCodec(Codec):
    def __init__(self, result: Any, format: Format) -> None: ...
