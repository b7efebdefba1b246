import asyncio
import concurrent.futures
from collections.abc import Coroutine
from typing import Any, Generic, ParamSpec, TypeVar, type_check_only

from bolt.calls._call import Operation
from bolt.calls._callers import Caller
from bolt.discovery import ServiceKey
from bolt.formats import Format
from bolt.sofarpc.declarations import Method

_P = ParamSpec("_P")
_R = TypeVar("_R")

class ServiceOperation(Operation):
    def __init__(self, service: ServiceKey, method: Method, format: Format) -> None: ...

class RemoteMethod:
    def __init__(self, caller: Caller, operation: ServiceOperation) -> None: ...
    def __call__(self, /, *positional: Any, **keywords: Any) -> Any: ...

@type_check_only
class AsyncMethod(Generic[_P, _R]):
    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> Coroutine[Any, Any, _R]: ...
    def oneway(self, *args: _P.args, **kwargs: _P.kwargs) -> Coroutine[Any, Any, None]: ...
    def submit(self, *args: _P.args, **kwargs: _P.kwargs) -> asyncio.Future[_R]: ...

@type_check_only
class BlockingMethod(Generic[_P, _R]):
    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...
    def oneway(self, *args: _P.args, **kwargs: _P.kwargs) -> None: ...
    def submit(self, *args: _P.args, **kwargs: _P.kwargs) -> concurrent.futures.Future[_R]: ...
