from collections.abc import Hashable
from typing import Any, Final

from bolt._hooks import Hooks
from bolt.calls._call import Operation
from bolt.serializers._format import Format

class Options:
    format: Final[Format]
    hooks: Final[Hooks | None]
    operations: Final[dict[Any, Any]]
    def __init__(self, format: Format, timeout: float | None = None, hooks: Hooks | None = None) -> None: ...
    def changed(self, changes: dict[str, Any]) -> Options: ...
    def keep(self, identity: Hashable, operation: Operation) -> None: ...
