"""The services of a server or a client, and which method a request means."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from math import ceil
from types import FunctionType, MethodType
from typing import Any

from bolt._codec import Codec, encode_headers
from bolt._endpoint.router import Router
from bolt._sofarpc import bodies, wire
from bolt._sofarpc._hessian_envelope import RequestReader
from bolt._sofarpc._routes import MethodRoute, ServiceProcessor
from bolt._sofarpc.declarations import Method, key_of, options_of, service_of, services_of
from bolt.discovery import ServiceKey
from bolt.errors import NotFoundError, SerializationError
from bolt.limits import DEFAULT_TIMEOUT

# A peer chooses the keys.
_MOST_READERS = 4096
_LONGEST_KEY = 2048


Reader = tuple[Codec, MethodRoute | None, int]


class Provider:
    def __init__(self, router: Router) -> None:
        self.services: dict[ServiceKey, list[MethodRoute]] = {}
        self._router = router
        self._processor = ServiceProcessor(self)
        router.add_processor(wire.REQUEST_CLASS, self._processor)

    def add(
        self, instance: object, interface: type | None, version: str | None, unique_id: str | None
    ) -> None:
        if isinstance(instance, type):
            raise TypeError(f"Add an instance of the service, as in add({instance.__name__}())")
        added = {}
        for service in [service_of(interface)] if interface else services_of(instance.__class__):
            key = key_of(service.key, version, unique_id)
            if key in self.services:
                raise ValueError(f"{key} is served already; give another version or unique_id")
            if missing := [name for name in service.methods if not callable(getattr(instance, name, None))]:
                raise TypeError(f"{type(instance).__qualname__} lacks {', '.join(missing)} of {key}")
            added[key] = [
                self._route(getattr(instance, name), key, method) for name, method in service.methods.items()
            ]
        self.services = self.services | added  # The loop's thread may be going through the old one.
        self._processor.readers.clear()

    def _route(self, handler: Callable[..., Any], key: ServiceKey, method: Method) -> MethodRoute:
        inherited = None if inspect.iscoroutinefunction(handler) else method.options.executor
        executor = options_of(handler).executor or inherited
        if executor is not None:
            self._router.executors.add(executor)
        if type(handler) not in (FunctionType, MethodType):
            handler = _as_function(handler)
        return MethodRoute(_positional(handler, method), key, method, executor, self._router.format)

    def parameters(self) -> dict[ServiceKey, dict[str, str]]:
        """For a registry. Its one timeout a service must leave room for the slowest method."""
        return {key: {"timeout": str(_longest_timeout(routes))} for key, routes in self.services.items()}

    def reader_for(self, kind: tuple[Any, ...], headers: Mapping[str, str]) -> Reader:
        """The codec of a request's body, and its route and argument count unless an envelope holds them."""
        format = self._router.format.using(kind[0])
        service = headers.get(wire.SERVICE) or headers.get(wire.TARGET_SERVICE)
        reader: Reader
        if bodies.has_envelope(format):
            find = partial(self._open_envelope, service, wire.METHOD not in headers)
            reader = bodies.compressing(RequestReader(find, format), format), None, 0
        else:
            sent = headers.get(wire.SIGNATURE)
            signature = None if sent is None else list(filter(None, sent.split(",")))
            route, parameters = self._find(service or "", headers.get(wire.METHOD, ""), signature)
            reader = bodies.bare_arguments(list(parameters.values()), format), route, len(parameters)
        if self._is_worth_keeping(kind, headers.get(wire.SERVICE, "")):
            if len(self._processor.readers) >= _MOST_READERS:
                self._processor.readers.clear()
            self._processor.readers[kind] = reader
        return reader

    def _is_worth_keeping(self, kind: tuple[Any, ...], service: str) -> bool:
        return sum(len(each or b"") for each in kind[1:]) <= _LONGEST_KEY and key_of(service) in self.services

    def _open_envelope(
        self, service: str | None, header_is_bare: bool, envelope: dict[str, Any]
    ) -> tuple[MethodRoute, dict[str, Any], bytes]:
        service = service or envelope.get("targetServiceUniqueName")
        name, signature = envelope.get("methodName"), envelope.get("methodArgSigs") or []
        if not isinstance(signature, list) or not all(
            isinstance(each, str) for each in [service, name, *signature]
        ):
            raise SerializationError("the body is no SofaRequest with a service, a method and a signature")
        # Java copies the properties into the header, but Node sends them in the envelope alone.
        properties = envelope.get("requestProps") if header_is_bare else None
        header = self._as_header(properties) if isinstance(properties, dict) else b""
        return *self._find(str(service), str(name), signature), header

    def _as_header(self, properties: dict[Any, Any]) -> bytes:
        header, limit = bytearray(), self._router.format.limits.max_header_size
        for key, text in _flattened(properties):
            header += encode_headers({key: text})
            if len(header) > limit:  # Each inner key repeats its outer one, so this can far exceed the body.
                raise SerializationError(f"requestProps exceeds max_header_size ({limit})")
        return bytes(header)

    def _find(
        self, service: str, name: str, signature: Sequence[str] | None
    ) -> tuple[MethodRoute, dict[str, Any]]:
        key = key_of(service)
        if key not in self.services:
            others = _most_alike(key.interface, [(other.interface, other) for other in self.services])
            raise _miss(f"{wire.NO_SERVICE}: No service {service}.", others)
        named = [route for route in self.services[key] if route.method.name == name]
        for route in named:
            if signature is None or route.method.signature == tuple(signature):
                return route, route.method.parameters
        count = len(signature or ())
        if len(named) == 1 and named[0].method.required <= count <= len(named[0].method.parameters):
            return named[0], dict(list(named[0].method.parameters.items())[:count])
        alike = _most_alike(name, [(route.method.name, route.method) for route in self.services[key]])
        raise _miss(f"{wire.NO_METHOD}: No method {name}({', '.join(signature or ())}) in {service}.", alike)


def _longest_timeout(routes: list[MethodRoute]) -> int:
    """In milliseconds, or 0 to leave it to the caller."""
    timeouts = [route.method.options.timeout for route in routes]
    return ceil(1000 * max(each or DEFAULT_TIMEOUT for each in timeouts)) if any(timeouts) else 0


def _miss(text: str, alternatives: list[str]) -> NotFoundError:
    hint = f"{wire.HINT}it has {' and '.join(alternatives)}" if alternatives else ""
    return NotFoundError(text[:1000] + hint)


def _most_alike(name: str, named: list[tuple[str, object]]) -> list[str]:
    closest = get_close_matches(_folded(name[:200]), {_folded(other) for other, _ in named}, 1, 0.8)
    return [str(each) for other, each in named if _folded(other) in closest]


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _flattened(properties: dict[Any, Any]) -> Iterator[tuple[str, str]]:
    """One level of nesting is all that SOFARPC uses."""
    seen = set()
    for key, value in properties.items():
        if not isinstance(key, str):
            continue
        if isinstance(value, str) or (isinstance(value, int) and value.bit_length() <= 64):
            yield key, str(value)
        elif isinstance(value, dict) and id(value) not in seen:
            seen.add(id(value))
            for inner, text in value.items():
                if isinstance(inner, str) and isinstance(text, str):
                    yield f"{key}.{inner}", text


def _as_function(handler: Callable[..., Any]) -> Callable[..., Any]:
    """A mock, for one, may look like an `async def` and be none. A coroutine that it returns is still run."""
    return lambda *arguments, **keywords: handler(*arguments, **keywords)


def _positional(handler: Callable[..., Any], method: Method) -> Callable[..., Any]:
    """The wire has no keywords, so keyword-only parameters travel in their order."""
    kinds = [parameter.kind for parameter in method.python_signature.parameters.values()]
    if inspect.Parameter.KEYWORD_ONLY not in kinds:
        return handler
    count = kinds.index(inspect.Parameter.KEYWORD_ONLY)
    keywords = list(method.parameters)[count:]

    def call(*arguments: Any) -> Any:
        return handler(*arguments[:count], **dict(zip(keywords, arguments[count:], strict=False)))

    async def call_async(*arguments: Any) -> Any:
        return await call(*arguments)

    return call_async if inspect.iscoroutinefunction(handler) else call
