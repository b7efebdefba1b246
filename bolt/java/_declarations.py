"""The classes that the program has declared. Bytes from the wire can create no others."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeVar, overload

T = TypeVar("T")


class Naming(NamedTuple):
    class_name: str
    camel_case: bool = False
    renamed: Mapping[str, str] = MappingProxyType({})

    def __set_name__(self, cls: type, _: str) -> None:
        # A decorator such as @dataclass(slots=True) has replaced the named class with a copy.
        _declare(cls, self.class_name)


class Conversion(NamedTuple):
    travels_as: Any
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


classes_by_name: dict[str, type] = {}
conversions: dict[type, Conversion] = {}
_caches: list[dict[Any, Any]] = []


def new_cache() -> dict[Any, Any]:
    """Returns a dict for what is derived from declarations; each new declaration empties it."""
    _caches.append({})
    return _caches[-1]


@overload
def named(class_name: type[T], /) -> type[T]: ...
@overload
def named(
    class_name: str | None = None,
    /,
    *,
    fields: Literal["camel", "exact"] = "camel",
    rename: Mapping[str, str] | None = None,
) -> Callable[[type[T]], type[T]]: ...
def named(
    class_name: str | type | None = None,
    /,
    *,
    fields: str = "camel",
    rename: Mapping[str, str] | None = None,
) -> Any:
    """Declares a dataclass, model, enum or exception as a Java class.

    Args:
        class_name: The Java class; `module.Class` by default.
        fields: "camel" sends `unit_price` as `unitPrice`; "exact" keeps the names.
        rename: The Java names of single fields or enum members, by their Python names.
    """
    if isinstance(class_name, type):
        return named()(class_name)
    if fields not in ("camel", "exact"):
        raise ValueError(f"fields must be 'camel' or 'exact', not {fields!r}")

    def declare(cls: type) -> type:
        naming = Naming(class_name or default_name(cls), fields == "camel", dict(rename or ()))
        cls.__java_naming__ = naming  # type: ignore[attr-defined]
        _declare(cls, naming.class_name)
        return cls

    return declare


def register(
    cls: type[T], travels_as: Any, *, encode: Callable[[T], Any], decode: Callable[[Any], T]
) -> None:
    """Teaches bolt a type of your own.

    Args:
        cls: The Python type.
        travels_as: The name of a Java class, whose fields `encode` returns and `decode` takes as a dict;
            or an annotation such as `str`, whose values they return and take.
    """
    conversions[cls] = Conversion(travels_as, encode, decode)
    _declare(cls, travels_as if isinstance(travels_as, str) else None)


def _declare(cls: type, class_name: str | None) -> None:
    if class_name:
        classes_by_name[class_name] = cls
    for cache in _caches:
        cache.clear()


def declared_class(class_name: str) -> type | None:
    return classes_by_name.get(class_name)


def default_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def is_record(cls: type) -> bool:
    marks = ("__dataclass_fields__", "__attrs_attrs__", "__struct_fields__", "__pydantic_validator__")
    return any(hasattr(cls, mark) for mark in marks)


def is_named(cls: type) -> bool:
    return "__java_naming__" in vars(cls)


def naming_of(cls: type) -> Naming:
    """The class's own naming, with the fields that its bases renamed."""
    inherited: list[Naming] = [vars(base)["__java_naming__"] for base in cls.__mro__ if is_named(base)]
    return Naming(
        inherited[0].class_name if is_named(cls) else default_name(cls),
        bool(inherited) and inherited[0].camel_case,
        {name: wire for naming in reversed(inherited) for name, wire in naming.renamed.items()},
    )
