from typing import Any

from bolt.formats import Format

class MessageCodec:
    def __init__(self, format: Format, annotation: Any) -> None: ...
