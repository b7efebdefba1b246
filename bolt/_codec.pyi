from collections.abc import Mapping
from typing import Any, NamedTuple

class Codec:
    def dumps(self, value: Any, *, for_bolt: bool = False) -> bytes: ...
    def loads(self, data: bytes | bytearray | memoryview) -> Any: ...

class Spliced: ...

class Frame(NamedTuple):
    type: int
    command: int
    id: int
    serializer: int = 1
    class_name: bytes = b""
    header: bytes = b""
    body: bytes = b""
    timeout: int = -1
    status: int = 0
    protocol: int = 1
    version: int = 0
    switches: int = 0

def crc32(data: bytes | bytearray | memoryview, value: int = 0, /) -> int: ...
def decode_frame(data: bytes, offset: int = 0, max_size: int = ...) -> tuple[Frame, int] | None: ...
def encode_frame(frame: Frame) -> bytes: ...
def decode_headers(data: bytes) -> dict[str, str]: ...
def encode_headers(headers: Mapping[str, str]) -> bytes: ...
