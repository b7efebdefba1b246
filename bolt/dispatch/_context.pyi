from collections.abc import Mapping
from contextvars import ContextVar
from typing import Final

from bolt._endpoint.connection import Connection

REQUEST_BAGGAGE: Final[str]
RESPONSE_BAGGAGE: Final[str]
current: Final[ContextVar[Context]]

class Context:
    peer: Final[str]
    connection: Final[Connection]
    headers: Final[dict[str, str]]
    response_headers: Final[dict[str, str]]
    baggage: Final[dict[str, str]]
    response_baggage: Final[dict[str, str]]
    remaining: Final[float]
    cancelled: Final[bool]
    def __init__(
        self,
        *,
        peer: str = "",
        headers: Mapping[str, str] | None = None,
        baggage: Mapping[str, str] | None = None,
        timeout: float | None = None,
        connection: object = None,
    ) -> None: ...

def context() -> Context: ...
def prefixed(prefix: str, entries: Mapping[str, str]) -> dict[str, str]: ...
def unprefixed(prefix: str, headers: Mapping[str, str]) -> dict[str, str]: ...
