from collections.abc import Callable
from typing import Any

from bolt._codec import Codec

class RawCodec(Codec): ...

class FunctionCodec(Codec):
    def __init__(
        self, to_bytes: Callable[[Any], bytes], from_bytes: Callable[[bytes], Any], root: str = "value"
    ) -> None: ...

class ExtensibleCodec(FunctionCodec):
    def __init__(
        self,
        to_bytes: Callable[[Any], bytes],
        from_bytes: Callable[[bytes], Any],
        root: str,
        for_bolt: Callable[[Any], bytes],
        features_of: Callable[[bytes], frozenset[str]],
    ) -> None: ...
