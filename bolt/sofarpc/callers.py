"""The methods with which clients and connections call services."""

from collections.abc import Callable, Coroutine, Sequence
from datetime import date
from decimal import Decimal
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast, overload

from bolt import java
from bolt.calls._callers import AsyncCaller, BlockingCaller, Caller
from bolt.sofarpc._invocation import RemoteMethod, ServiceOperation
from bolt.sofarpc.declarations import Method, Service, as_signature, key_of, owner_of, service_of

if TYPE_CHECKING:
    from bolt.sofarpc._invocation import AsyncMethod, BlockingMethod

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class Proxy:
    """Has the methods of a service, and nothing else that is public."""

    def __init__(self, caller: Caller, service: Service, version: str | None, unique_id: str | None) -> None:
        self._caller, self._service, self._naming = caller, service, (version, unique_id)

    def __getattr__(self, name: str) -> RemoteMethod:
        if name.startswith("_") or name not in self._service.functions:
            raise AttributeError(f"The service has no method {name!r}", name=name, obj=self)
        method = vars(self)[name] = _declared_method(self._caller, self._service, name, *self._naming)
        return method

    def __dir__(self) -> list[str]:
        return list(self._service.functions)

    def __repr__(self) -> str:
        return f"<Proxy for {key_of(self._service.key, *self._naming)}>"


def _declared_method(
    caller: Caller, service: Service, name: str, version: str | None, unique_id: str | None
) -> RemoteMethod:
    options, identity = caller._options, (service, name, version, unique_id)
    operation = options.operations.get(identity)
    if operation is None:
        key = key_of(service.key, version, unique_id)
        operation = options.operations[identity] = ServiceOperation(
            key, service.methods[name], options.format
        )
    return RemoteMethod(caller, operation)


# Java narrows an argument to its parameter's class unchecked, so a signature also decides how it is written.
_PRIMITIVES: list[Any] = [bool, java.Byte, java.Char, java.Short, java.Int, int, java.Float, float]
_ARRAYS = [cast(Any, java.Array)[each] for each in _PRIMITIVES if each not in (java.Byte, java.Char)]
_OBJECTS = [*_PRIMITIVES, *_ARRAYS, java.Date, java.Instant, java.BigInteger, java.Timestamp, Decimal, date]
_ANNOTATIONS = {java.signature_for(each): each for each in _PRIMITIVES + [each | None for each in _OBJECTS]}


class _ServiceCaller(Caller):
    def proxy(
        self, interface: Callable[..., T], *, version: str | None = None, unique_id: str | None = None
    ) -> T:
        """An object whose methods call those of a `@bolt.service` class."""
        service = service_of(cast(type, interface))
        _ = service.methods  # A bad annotation shows here, rather than at some later call.
        return cast(T, Proxy(self, service, version, unique_id))

    def _method(
        self,
        function: Callable[..., Any],
        *,
        version: str | None = None,
        unique_id: str | None = None,
        interface: type | None = None,
    ) -> Any:
        return _declared_method(self, *owner_of(function, interface), version, unique_id)

    def _call(
        self,
        service: str,
        name: str,
        /,
        *arguments: Any,
        signature: Sequence[str] | None = None,
        returns: Any = Any,
        version: str | None = None,
        unique_id: str | None = None,
        **options: Any,
    ) -> Any:
        caller = self.with_options(**options) if options else self
        classes = tuple(map(java.signature_of, arguments)) if signature is None else as_signature(signature)
        if len(classes) != len(arguments):
            raise TypeError(
                f"The signature has {len(classes)} classes, but there are {len(arguments)} arguments"
            )
        operations = caller._options.operations
        identity = service, name, version, unique_id, classes, signature is None, returns
        if (operation := operations.get(identity)) is None:
            known = _ANNOTATIONS if signature is not None else {}
            parameters = {f"argument{n}": known.get(each, Any) for n, each in enumerate(classes, 1)}
            python = Signature([Parameter(each, Parameter.POSITIONAL_ONLY) for each in parameters])
            method = Method(name.strip(), classes, parameters, returns, python_signature=python)
            key = key_of(service, version, unique_id)
            operation = operations[identity] = ServiceOperation(key, method, caller._options.format)
        return RemoteMethod(caller, operation)(*arguments)


class AsyncServiceCaller(AsyncCaller, _ServiceCaller):
    @overload
    def method(
        self,
        function: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]],
        *,
        version: str | None = None,
        unique_id: str | None = None,
        interface: type | None = None,
    ) -> "AsyncMethod[P, R]": ...
    @overload
    def method(
        self,
        function: Callable[Concatenate[Any, P], R],
        *,
        version: str | None = None,
        unique_id: str | None = None,
        interface: type | None = None,
    ) -> "AsyncMethod[P, R]": ...
    def method(self, function: Callable[..., Any], **naming: Any) -> Any:
        """One method of a service, such as `Orders.get`, exactly typed. It also has `submit` and `oneway`."""
        return self._method(function, **naming)

    async def call(
        self,
        service: str,
        method: str,
        /,
        *arguments: Any,
        signature: Sequence[str] | None = None,
        **options: Any,
    ) -> Any:
        """Calls a method by name. Without `signature`, the Java classes follow the arguments' Python types.

        The other keywords are `returns` (a type), `version`, `unique_id` and those of `with_options`.
        """
        return await self._call(service, method, *arguments, signature=signature, **options)


class BlockingServiceCaller(BlockingCaller, _ServiceCaller):
    @overload
    def method(
        self,
        function: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]],
        *,
        version: str | None = None,
        unique_id: str | None = None,
        interface: type | None = None,
    ) -> "BlockingMethod[P, R]": ...
    @overload
    def method(
        self,
        function: Callable[Concatenate[Any, P], R],
        *,
        version: str | None = None,
        unique_id: str | None = None,
        interface: type | None = None,
    ) -> "BlockingMethod[P, R]": ...
    def method(self, function: Callable[..., Any], **naming: Any) -> Any:
        """As `AsyncClient.method`, but its calls block."""
        return self._method(function, **naming)

    def call(
        self,
        service: str,
        method: str,
        /,
        *arguments: Any,
        signature: Sequence[str] | None = None,
        **options: Any,
    ) -> Any:
        """As `AsyncClient.call`, but it blocks."""
        return self._call(service, method, *arguments, signature=signature, **options)
