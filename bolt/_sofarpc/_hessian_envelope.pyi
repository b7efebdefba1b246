from collections.abc import Callable
from typing import Any

from bolt._codec import Codec
from bolt._sofarpc.declarations import Method
from bolt.discovery import ServiceKey
from bolt.serializers._format import Format

class RequestWriter(Codec):
    def __init__(self, service: ServiceKey, method: Method, format: Format) -> None: ...

class RequestReader(Codec):
    def __init__(
        self, find: Callable[[dict[str, Any]], tuple[object, dict[str, Any], bytes]], format: Format
    ) -> None: ...

class ResponseCodec(Codec):
    def __init__(self, result: Any, format: Format) -> None: ...
