"""`@bolt.service` and `@bolt.method`, and what they declare."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, get_type_hints, overload

from bolt import java
from bolt.discovery import ServiceKey
from bolt.dispatch.executor import Executor
from bolt.errors import SerializationError
from bolt.limits import require_positive

ClassT = TypeVar("ClassT", bound=type)
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class MethodOptions:
    name: str | None = None
    timeout: float | None = None
    idempotent: bool = False
    oneway: bool = False
    signature: tuple[str, ...] | None = None
    executor: Executor | None = None


@dataclass(frozen=True, eq=False)
class Method:
    """One method as the wire knows it."""

    name: str
    signature: tuple[str, ...]
    parameters: dict[str, Any]
    """The annotation of each parameter, by name."""
    result: Any
    options: MethodOptions = MethodOptions()
    python_signature: inspect.Signature = field(default_factory=inspect.Signature)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.signature)})"

    @property
    def required(self) -> int:
        """How many arguments a call must have."""
        defaults = [parameter.default for parameter in self.python_signature.parameters.values()]
        return max(
            (n for n, default in enumerate(defaults, 1) if default is inspect.Parameter.empty), default=0
        )


@dataclass(frozen=True, eq=False)
class Service:
    interface: type
    key: ServiceKey
    functions: dict[str, Callable[..., Any]]

    @cached_property
    def methods(self) -> dict[str, Method]:
        """By Python name. Read late, when all that the annotations refer to has been defined."""
        methods = {
            name: _describe(self.interface, name, function) for name, function in self.functions.items()
        }
        names: dict[str, str] = {}
        for name, method in methods.items():
            if (other := names.setdefault(str(method), name)) != name:
                raise TypeError(
                    f"{other} and {name} of {self.interface.__qualname__} are both {method} to Java"
                )
        return methods


@overload
def service(interface: ClassT, /) -> ClassT: ...
@overload
def service(
    name: str | None = None, /, *, version: str = "1.0", unique_id: str = ""
) -> Callable[[ClassT], ClassT]: ...
def service(name: str | type | None = None, /, *, version: str = "1.0", unique_id: str = "") -> Any:
    """Declares the public methods of a class as a service. Its Java name is `module.Class` by default."""
    if isinstance(name, type):
        return service()(name)
    if name is not None and (not name.strip() or ":" in name):
        raise ValueError(f"{name!r} is no interface name; give the version and unique id as keywords")

    def declare(cls: type) -> type:
        key = ServiceKey((name or f"{cls.__module__}.{cls.__name__}").strip(), str(version), unique_id)
        declared = Service(cls, key, _public_functions(cls))
        for python_name, function in declared.functions.items():
            vars(function).setdefault("__bolt_owners__", []).append((declared, python_name))
        cls.__bolt_service__ = declared  # type: ignore[attr-defined]
        return cls

    return declare


@overload
def method(function: FunctionT, /) -> FunctionT: ...
@overload
def method(
    *,
    name: str | None = None,
    timeout: float | None = None,
    idempotent: bool = False,
    oneway: bool = False,
    signature: Sequence[str] | None = None,
    executor: Executor | None = None,
) -> Callable[[FunctionT], FunctionT]: ...
def method(function: Any = None, /, *, signature: Sequence[str] | None = None, **settings: Any) -> Any:
    """Sets the options of a service's method.

    Args:
        name: Its Java name. Overloads are Python methods that share one.
        timeout: For its calls, unless one sets its own.
        idempotent: Running it twice does no harm, so it is retried even where it may have run.
        oneway: Its calls wait for no reply.
        signature: The Java classes of its parameters, where the annotations give others.
        executor: The pool on which a `def` method runs.
    """
    options = MethodOptions(signature=None if signature is None else as_signature(signature), **settings)
    if options.timeout is not None:
        require_positive("timeout", options.timeout)

    def declare(function: Any) -> Any:
        if not callable(function) and not isinstance(function, classmethod):
            raise TypeError(f"bolt.method takes keywords, as in method(name={function!r})")
        inspect.unwrap(function).__bolt_method__ = options
        return function

    return declare if function is None else declare(function)


def options_of(function: Callable[..., Any]) -> MethodOptions:
    return getattr(inspect.unwrap(function), "__bolt_method__", MethodOptions())


def services_of(cls: type) -> list[Service]:
    """What `cls` declares or implements. A service that another one extends is served through that one."""
    declared: list[Service] = [vars(base)["__bolt_service__"] for base in cls.__mro__ if _is_service(base)]
    if not declared:
        raise TypeError(f"{cls.__qualname__} has no @bolt.service, and nor has any of its bases")
    extended = {base for each in declared for base in each.interface.__mro__[1:]}
    return [each for each in declared if each.interface not in extended]


def service_of(interface: type) -> Service:
    if not isinstance(interface, type):
        raise TypeError(f"Expected a @bolt.service class, not {interface!r}; `call` takes a service's name")
    first, *others = services_of(interface)
    if others:
        raise TypeError(f"{interface.__qualname__} implements several services; name one of them")
    return first


def owner_of(function: Callable[..., Any], interface: type | None) -> tuple[Service, str]:
    """The service of a method such as `Orders.get`, and its name there."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    owners: list[tuple[Service, str]] = getattr(function, "__bolt_owners__", [])
    if interface is not None:
        owners = [owner for owner in owners if owner[0] is service_of(interface)]
    if not owners:
        raise TypeError(f"{function!r} is no public method of a @bolt.service class")
    if len(owners) > 1:
        raise TypeError(f"Several services inherit {function.__qualname__}; choose one with interface=")
    return owners[0]


def key_of(
    service: type | str | ServiceKey, version: str | None = None, unique_id: str | None = None
) -> ServiceKey:
    """Text is an interface's name, or SOFARPC's `interface:version[:unique id]`."""
    if isinstance(service, str):
        service = ServiceKey(*service.strip().split(":", 2))
    key = service if isinstance(service, ServiceKey) else service_of(service).key
    if version is not None:
        key = replace(key, version=str(version))
    return key if unique_id is None else replace(key, unique_id=unique_id)


_PRIMITIVE_LETTERS = dict(
    zip(("boolean", "byte", "char", "short", "int", "long", "float", "double"), "ZBCSIJFD", strict=True)
)
_JAVA_LANG = {
    "Boolean",
    "Byte",
    "Character",
    "Short",
    "Integer",
    "Long",
    "Float",
    "Double",
    "String",
    "Object",
}


def as_signature(classes: Sequence[str]) -> tuple[str, ...]:
    """Also takes classes as Java source spells them: `String`, `int[]`, `java.util.List<Long>`."""
    if isinstance(classes, str):
        raise TypeError(f"A signature is a list of Java classes, such as [{classes!r}]")
    return tuple(map(_binary_name, classes))


def _binary_name(source: str) -> str:
    name = "".join(source.split())
    name = name.partition("<")[0] + name.rpartition(">")[2] if "<" in name else name
    if not name.endswith("[]"):
        return f"java.lang.{name}" if name in _JAVA_LANG else name
    element = _binary_name(name[:-2])
    return "[" + (element if element.startswith("[") else _PRIMITIVE_LETTERS.get(element, f"L{element};"))


def _is_service(cls: type) -> bool:
    return "__bolt_service__" in vars(cls)


def _public_functions(cls: type) -> dict[str, Callable[..., Any]]:
    members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    public = {name: inspect.unwrap(value) for name, value in members.items() if not name.startswith("_")}
    return {name: function for name, function in public.items() if inspect.isfunction(function)}


def _describe(cls: type, name: str, function: Callable[..., Any]) -> Method:
    where, options = f"{cls.__qualname__}.{name}", options_of(function)
    is_static = isinstance(inspect.getattr_static(cls, name), staticmethod)
    parameters = list(inspect.signature(function).parameters.values())[0 if is_static else 1 :]
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
        raise TypeError(f"{where} takes *args or **kwargs, but a remote method has a fixed signature")
    try:
        hints = get_type_hints(function, include_extras=True)
        annotations = {each.name: hints.get(each.name, Any) for each in parameters}
        signature = options.signature or tuple(map(java.signature_for, annotations.values()))
    except (NameError, SerializationError) as error:
        raise TypeError(f"The annotations of {where} cannot be used: {error}") from error
    if len(signature) != len(parameters):
        raise TypeError(f"{where} has {len(parameters)} parameters, but a signature of {len(signature)}")
    result = hints.get("return", Any)
    return Method(
        options.name or name, signature, annotations, result, options, inspect.Signature(parameters)
    )
