"""The call that `bolt call` makes once, and `bolt bench` many times."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import Parameter, Signature
from types import ModuleType
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

from bolt import java, serializers
from bolt._cli.arguments import Argument
from bolt._cli.loading import load_module, users_code
from bolt._client.async_client import AsyncClient
from bolt._core.engine import RemoteMethod
from bolt._sofarpc.declarations import Method, Service, key_of, service_of
from bolt._sofarpc.protocol import ServiceOperation
from bolt.discovery import ServiceKey
from bolt.java._annotations import scalar_for
from bolt.java._declarations import declared_class
from bolt.java._shapes import shape_of
from bolt.java._types import JavaType, parse_type, parse_types
from bolt.serializers._json_tagged import shape_of_class

_NEGATIVE = re.compile(r"-(\.?[0-9]|Infinity$)")
_SHIELD = "\0"  # No argument of a process can hold it.


class TakesNegativeNumbers(TyperCommand):
    """Reads `-5` as an argument, while a misspelt flag stays an error."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with_value = {
            name for each in self.params if not getattr(each, "is_flag", True) for name in each.opts
        }
        shielded = [
            _SHIELD + each if _NEGATIVE.match(each) and before not in with_value else each
            for before, each in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, shielded)


class Sender(NamedTuple):
    """The ways to make one call, with all its arguments bound."""

    name: str
    call: Callable[[], Awaitable[Any]]
    submit: Callable[[], Any]
    oneway: Callable[[], Awaitable[None]]
    returns: Any


@dataclass(frozen=True)
class Request:
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SERVICE METHOD ARG",
            help="The service is interface[:version[:unique id]]. An ARG is JSON, a bare word, @FILE or @-.",
        ),
    ] = None
    signature: Annotated[
        list[str] | None,
        typer.Option("--signature", "-s", metavar="TYPES", help="The Java types, as in 'int,List<a.Item>'."),
    ] = None
    stubs: Annotated[
        str | None, typer.Option(metavar="MODULE", help="Take the types from this module or .py file.")
    ] = None
    message: Annotated[
        str | None,
        typer.Option("--message", "-m", metavar="ARG", help="Send a bare SOFABolt message instead."),
    ] = None
    class_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The class that routes the message, if not its own.")
    ] = None

    def sender(self, client: AsyncClient) -> Sender:
        stubs = load_module(self.stubs) if self.stubs else None
        types = None if self.signature is None else parse_types(",".join(self.signature))
        words = [each.removeprefix(_SHIELD) for each in self.words or ()]
        if self.message is not None:
            if words:
                raise ValueError("--message goes without a service, a method or arguments")
            return _message(client, Argument(self.message, "message"), types, self.class_name)
        if len(words) < 2:
            raise ValueError("give a SERVICE and a METHOD, or --message for a bare message")
        if self.class_name:
            raise ValueError("--class-name goes with --message; --signature gives a method's types")
        service, name, *texts = words
        arguments = [Argument(text, f"argument {number}") for number, text in enumerate(texts, 1)]
        if stubs:
            key, method, values = _declared(stubs, service, name, arguments, types)
        else:
            key, (method, values) = key_of(service), _undeclared(client, name, arguments, types)
        remote: Any = RemoteMethod(client, ServiceOperation(key, method, client._options.format))
        call, submit, oneway = (partial(way, *values) for way in (remote, remote.submit, remote.oneway))
        return Sender(f"{key}/{method}", call, submit, oneway, method.result)


def _message(
    client: AsyncClient, argument: Argument, types: list[JavaType] | None, name: str | None
) -> Sender:
    if types is None and _serializer(client) == serializers.RAW:
        types = [parse_type("byte[]")]
    (value,) = _values(client, [argument], types)
    if name is None and types and "." in types[0].binary_name and not types[0].name.startswith("java."):
        name = types[0].binary_name
    if name is None and value is None:
        raise ValueError("null has no class to route by; give --class-name")
    routing = {"class_name": name} if name else {}  # Calls without keywords are quicker.
    ways: list[Any] = [client.invoke, client.submit, client.oneway]
    call, submit, oneway = (partial(way, value, **routing) for way in ways)
    return Sender(name or java.class_name_of(value), call, submit, oneway, Any)


def _serializer(client: AsyncClient) -> int:
    return client._options.format.plain_serializer


def _values(client: AsyncClient, arguments: list[Argument], types: list[JavaType] | None) -> list[Any]:
    has_classes = _serializer(client) != serializers.JSON
    if types is None:
        return [argument.value(classes=has_classes) for argument in arguments]
    if len(types) != len(arguments):
        raise ValueError(f"--signature has {len(types)} type(s), but there are {len(arguments)} argument(s)")
    return [
        argument.value(shape_of_class(each), classes=has_classes or _annotation(each) is not Any)
        for argument, each in zip(arguments, types, strict=True)
    ]


def _annotation(java_type: JavaType) -> Any:
    """For the serializer. What the name leaves open, the value's own types decide."""
    declared = declared_class(java_type.name)
    return declared | None if declared else scalar_for(java_type) or Any


def _undeclared(
    client: AsyncClient, name: str, arguments: list[Argument], types: list[JavaType] | None
) -> tuple[Method, list[Any]]:
    values = _values(client, arguments, types)
    signature = (
        tuple(map(java.signature_of, values)) if types is None else tuple(each.binary_name for each in types)
    )
    annotations = list(map(_annotation, types)) if types else [Any] * len(values)
    parameters = {f"argument{number}": each for number, each in enumerate(annotations, 1)}
    python = Signature([Parameter(each, Parameter.POSITIONAL_ONLY) for each in parameters])
    return Method(name, signature, parameters, Any, python_signature=python), values


def _declared(
    stubs: ModuleType, service: str, name: str, arguments: list[Argument], types: list[JavaType] | None
) -> tuple[ServiceKey, Method, list[Any]]:
    declared = _service_in(stubs, key_of(service).interface)
    key = replace(key_of(service), interface=declared.key.interface) if ":" in service else declared.key
    with users_code(f"cannot use {stubs.__name__}"):
        methods = declared.methods
    named = [each for python_name, each in methods.items() if name in (each.name, python_name)]
    if not named:
        names = ", ".join(sorted({each.name for each in methods.values()}))
        raise ValueError(f"{key.interface} has no method {name!r}; it has {names}")
    candidates = [
        each
        for each in named
        if each.required <= len(arguments) <= len(each.parameters)
        and (types is None or each.signature == tuple(given.binary_name for given in types))
    ]
    if len(candidates) == 1:
        return key, candidates[0], _typed(arguments, candidates[0])
    fitting = list(_fitting(arguments, candidates))
    if len(fitting) == 1:
        return key, *fitting[0]
    if fitting:
        choices = " and ".join(str(method) for method, _ in fitting)
        raise ValueError(f"the arguments fit {choices}; choose one with --signature")
    raise ValueError(f"the arguments do not fit {' or '.join(map(str, named))}")


def _service_in(stubs: ModuleType, name: str) -> Service:
    """By its Java or its Python name. Its blocking and async interfaces say the same, so either will do."""
    classes = [each for each in vars(stubs).values() if isinstance(each, type)]
    services = [service_of(each) for each in classes if "__bolt_service__" in vars(each)]
    for service in services:
        if name in (service.key.interface, service.interface.__name__):
            return service
    names = ", ".join(sorted({each.key.interface for each in services})) or "none"
    raise ValueError(f"{stubs.__name__} has no service {name!r}; it has {names}")


def _typed(arguments: list[Argument], method: Method) -> list[Any]:
    shapes = map(shape_of, method.parameters.values())
    return [argument.value(shape) for argument, shape in zip(arguments, shapes, strict=False)]


def _fitting(arguments: list[Argument], overloads: list[Method]) -> Iterator[tuple[Method, list[Any]]]:
    for method in overloads:
        with suppress(ValueError):
            yield method, _typed(arguments, method)
