from typing import Any

from bolt.serializers._format import Format

class MessageCodec:
    def __init__(self, format: Format, annotation: Any) -> None: ...
