from collections.abc import Callable

from bolt._codec import Codec

class SnappyCodec(Codec):
    def __init__(
        self,
        inner: Codec,
        max_size: int,
        compress: Callable[[bytes], bytes],
        uncompress: Callable[[bytes], bytes],
    ) -> None: ...
