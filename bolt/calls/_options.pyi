from typing import Any, Final

from bolt.formats import Format

class Options:
    format: Final[Format]
    operations: Final[dict[Any, Any]]
    def __init__(self, format: Format, timeout: float | None = None) -> None: ...
    def changed(self, changes: dict[str, Any]) -> Options: ...
