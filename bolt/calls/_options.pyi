from typing import Any, Final

from bolt._hooks import Hooks
from bolt.formats import Format

class Options:
    format: Final[Format]
    hooks: Final[Hooks | None]
    operations: Final[dict[Any, Any]]
    def __init__(self, format: Format, timeout: float | None = None, hooks: Hooks | None = None) -> None: ...
    def changed(self, changes: dict[str, Any]) -> Options: ...
