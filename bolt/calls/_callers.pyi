import asyncio
import concurrent.futures
from collections.abc import Mapping, MutableMapping
from typing import Any, Final, Self, TypedDict, TypeVar, Unpack, overload

from bolt.calls._call import Origin
from bolt.calls._options import Options

_T = TypeVar("_T")

class _Sending(TypedDict, total=False):
    class_name: str | None
    timeout: float | None
    headers: Mapping[str, str] | None

class Caller:
    _origin: Final[Origin]
    _options: Final[Options]
    def __init__(self, origin: Origin, options: Options) -> None: ...
    def with_options(
        self,
        *,
        timeout: float | None = ...,
        attempt_timeout: float | None = ...,
        retries: int = ...,
        idempotent: bool | None = ...,
        hash_key: object = ...,
        headers: Mapping[str, str] | None = ...,
        baggage: Mapping[str, str] | None = ...,
        response_headers: MutableMapping[str, str] | None = ...,
        serializer: str | int = ...,
        compression: str | None = ...,
        dialect: int = ...,
    ) -> Self: ...

class AsyncCaller(Caller):
    @overload
    async def invoke(self, request: Any, *, returns: type[_T], **options: Unpack[_Sending]) -> _T: ...
    @overload
    async def invoke(self, request: Any, *, returns: Any = None, **options: Unpack[_Sending]) -> Any: ...
    def submit(
        self, request: Any, *, returns: Any = None, **options: Unpack[_Sending]
    ) -> asyncio.Future[Any]: ...
    async def oneway(self, request: Any, **options: Unpack[_Sending]) -> None: ...
    async def ping(self, *, timeout: float | None = None) -> float: ...

class BlockingCaller(Caller):
    @overload
    def invoke(self, request: Any, *, returns: type[_T], **options: Unpack[_Sending]) -> _T: ...
    @overload
    def invoke(self, request: Any, *, returns: Any = None, **options: Unpack[_Sending]) -> Any: ...
    def submit(
        self, request: Any, *, returns: Any = None, **options: Unpack[_Sending]
    ) -> concurrent.futures.Future[Any]: ...
    def oneway(self, request: Any, **options: Unpack[_Sending]) -> None: ...
    def ping(self, *, timeout: float | None = None) -> float: ...
