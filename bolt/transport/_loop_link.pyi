import asyncio
from collections.abc import Callable
from typing import Any

from bolt._connection import Link
from bolt._driver import Driver

class LoopLink(Link, asyncio.BufferedProtocol):
    def __init__(self, driver: Driver, on_open: Callable[[Link, dict[str, Any] | None], object]) -> None: ...
    def abandon(self) -> None: ...
