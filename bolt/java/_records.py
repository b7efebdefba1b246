"""The fields of dataclasses, attrs classes, pydantic models, msgspec structs and declared exceptions."""

import re
import sys
import typing
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from bolt.errors import SerializationError
from bolt.java._declarations import Naming, classes_by_name, is_named, is_record, naming_of
from bolt.java._shapes import Shape, shape_of
from bolt.java._values import Object

# Where an instance keeps the fields that its class does not declare, as a java.Object.
UNDECLARED = "__java_undeclared__"

_DEEPEST_ARGUMENT = 24
_MOST_ARGUMENTS = 1000


class Member(NamedTuple):
    """One field. `default` makes the value that stands in for a missing one."""

    name: str
    wire_name: str
    shape: Shape
    default: Callable[[], Any] | None


class Record(NamedTuple):
    """How a class is taken apart and put together.

    Attributes:
        construct: Makes an instance from all its fields. If None, an instance is allocated and then filled,
            which lets it take part in a cycle.
        check: Runs on an instance that was filled.
    """

    class_name: str
    members: tuple[Member, ...]
    construct: Callable[[dict[str, Any]], Any] | None
    check: Callable[[Any], Any] | None


def record_of(shape: Shape) -> Record:
    cls, naming = shape.cls, naming_of(shape.cls)
    if not _is_bounded(shape):
        raise SerializationError(
            f"the type arguments of {cls.__name__} grow without end: "
            f"give the field that leads back to it `{cls.__name__}[Any]`"
        )
    shapes = _field_shapes(shape)
    members = tuple(
        Member(name, wire_name(name, naming), shapes(name), default) for name, default in _defaults(cls)
    )
    if len({member.wire_name for member in members}) < len(members):
        raise SerializationError(f"two fields of {cls.__name__} have the same Java name")
    if unknown := naming.renamed.keys() - {member.name for member in members}:
        raise SerializationError(f"{cls.__name__} has no field {min(unknown)!r} to rename")
    return Record(naming.class_name, members, _constructor(cls), _check(cls))


def _is_bounded(shape: Shape) -> bool:
    """False soon enough for the classes that a `G[T]` with a field of `G[list[T]]` leads to."""
    level = shape.args
    for _ in range(_DEEPEST_ARGUMENT):
        if not 0 < len(level) <= _MOST_ARGUMENTS:
            break
        level = tuple(part for argument in level for part in argument.args)
    return not level


def wire_name(name: str, naming: Naming) -> str:
    if name in naming.renamed or not naming.camel_case:
        return naming.renamed.get(name, name)
    # A trailing underscore only dodges a keyword, as in `from_`.
    return re.sub(r"(?<=[^_])_+([^_]|$)", lambda match: match[1].upper(), name)


def missing_members(record: Record, arrived: Collection[str]) -> list[Member]:
    """The members that must take their defaults. Raises if one has none, or seems to be misspelt."""
    missing = [member for member in record.members if member.wire_name not in arrived]
    declared = {member.wire_name for member in record.members}
    undeclared = {_folded(name): name for name in arrived if name not in declared} if missing else {}
    for member in missing:
        if similar := undeclared.get(_folded(member.wire_name)):
            raise SerializationError(
                f"expected the field {member.wire_name!r}, got {similar[:100]!r}: "
                "see `fields` and `rename` of java.named"
            )
    for member in missing:
        if member.default is None:
            raise SerializationError(f"the field {member.wire_name!r} is missing and has no default")
    return missing


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _is_pydantic_model(cls: type) -> bool:
    return hasattr(cls, "__pydantic_validator__") and hasattr(cls, "model_fields")


def _field_shapes(shape: Shape) -> Callable[[str], Shape]:
    cls = shape.cls
    if _is_pydantic_model(cls):
        cls.model_rebuild(raise_errors=False)
        return lambda name: shape_of(cls.model_fields[name].annotation)
    bound = {cls: dict(zip(getattr(cls, "__parameters__", ()), shape.args, strict=False))}
    for child in cls.__mro__:
        for base in vars(child).get("__orig_bases__", ()):
            origin, args = typing.get_origin(base), typing.get_args(base)
            if parameters := getattr(origin, "__parameters__", ()):
                shapes = (shape_of(arg, bound.get(child, {})) for arg in args)
                bound[origin] = dict(zip(parameters, shapes, strict=False))
    hints = _hints(cls)

    def field_shape(name: str) -> Shape:
        owner = next((base for base in cls.__mro__ if name in _own_annotations(base)), cls)
        try:
            return shape_of(hints.get(name, Any), bound.get(owner, {}))
        except SerializationError as error:
            raise SerializationError(f"{cls.__name__}.{name}: {error}") from None

    return field_shape


def _own_annotations(cls: type) -> Collection[str]:
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    return vars(cls).get("__annotations__", ())  # type: ignore[no-any-return]


def _hints(cls: type) -> dict[str, Any]:
    with suppress(NameError):
        return typing.get_type_hints(cls)
    # A class that is defined in a function can still name itself and its declared neighbours.
    neighbours = [other for other in list(classes_by_name.values()) if other.__module__ == cls.__module__]
    try:
        return typing.get_type_hints(cls, localns={other.__name__: other for other in (*neighbours, cls)})
    except NameError as error:
        raise SerializationError(f"cannot resolve the annotations of {cls.__name__}: {error}") from None


def _constant(value: Any) -> Callable[[], Any]:
    return lambda: value


def _defaults(cls: Any) -> Iterator[tuple[str, Callable[[], Any] | None]]:
    def default(value: Any, factory: Any, absent: Any) -> Callable[[], Any] | None:
        return factory if factory is not absent else None if value is absent else _constant(value)

    if _is_pydantic_model(cls):
        for name, info in cls.model_fields.items():
            yield name, None if info.is_required() else _constant(BY_CONSTRUCTOR)
    elif hasattr(cls, "__struct_fields__"):
        required = len(cls.__struct_fields__) - len(cls.__struct_defaults__)
        for index, name in enumerate(cls.__struct_fields__):
            yield name, None if index < required else _constant(BY_CONSTRUCTOR)
    elif hasattr(cls, "__attrs_attrs__"):
        for field in cls.__attrs_attrs__:
            absent = sys.modules["attr"].NOTHING
            if getattr(field.default, "takes_self", False) or (not field.init and field.default is absent):
                yield field.name, _constant(BY_CONSTRUCTOR)
            else:
                yield field.name, default(field.default, getattr(field.default, "factory", absent), absent)
    elif is_record(cls):
        import dataclasses

        for field in dataclasses.fields(cls):
            found = default(field.default, field.default_factory, dataclasses.MISSING)
            yield field.name, found if found or field.init else _constant(BY_CONSTRUCTOR)
    else:
        for name, hint in _hints(cls).items():
            if not name.startswith("_") and (typing.get_origin(hint) or hint) is not typing.ClassVar:
                yield name, _constant(getattr(cls, name)) if hasattr(cls, name) else None


# The default of a field that the class fills in by itself.
BY_CONSTRUCTOR = object()


def _constructor(cls: Any) -> Callable[[dict[str, Any]], Any] | None:
    if _is_pydantic_model(cls):
        if cls.__pydantic_root_model__:
            return lambda values: cls(**values)
        return lambda values: cls.model_validate(values, by_alias=False, by_name=True)
    if hasattr(cls, "__struct_fields__") or hasattr(cls, "__pydantic_validator__"):
        return lambda values: cls(**values)
    return None


def _check(cls: Any) -> Callable[[Any], Any] | None:
    import dataclasses

    if hasattr(cls, "__attrs_attrs__"):
        return _finish_attrs
    if not dataclasses.is_dataclass(cls):
        return None
    # An InitVar does not travel, so a __post_init__ that takes one cannot run again.
    takes_more = any(isinstance(hint, dataclasses.InitVar) for hint in _hints(cls).values())  # type: ignore[arg-type]
    return None if takes_more else getattr(cls, "__post_init__", None)


def _finish_attrs(instance: Any) -> None:
    for field in instance.__attrs_attrs__:
        if getattr(field.default, "takes_self", False) and not hasattr(instance, field.name):
            object.__setattr__(instance, field.name, field.default.factory(instance))
    if getattr(type(instance), "__hash__", None) and "_attrs_cached_hash" in dir(instance):
        object.__setattr__(instance, "_attrs_cached_hash", None)
    sys.modules["attr"].validate(instance)
    if hasattr(instance, "__attrs_post_init__"):
        instance.__attrs_post_init__()


def subclass_shape(shape: Shape, value: Any) -> Shape | None:
    """The shape of an instance of a subclass; None for a value of any other class."""
    cls = type(value)
    if cls is getattr(shape.cls, "__pydantic_generic_metadata__", {}).get("origin"):
        return shape_of(cls)
    if not isinstance(value, shape.cls):
        return None
    if not is_named(cls):
        raise SerializationError(
            f"{cls.__name__} would arrive as its base class {shape.cls.__name__}: declare it with java.named"
        )
    return shape_of(cls)


def keep_undeclared(instance: Any, undeclared: Object) -> None:
    if allows_extra(type(instance)):
        instance.model_extra.update(undeclared.fields)
        undeclared = Object(undeclared.class_name)
    if hasattr(instance, "__dict__"):
        vars(instance)[UNDECLARED] = undeclared


def undeclared_of(instance: Any) -> Object | None:
    kept: Object | None = getattr(instance, "__dict__", {}).get(UNDECLARED)
    if allows_extra(cls := type(instance)):
        return Object(kept.class_name if kept else naming_of(cls).class_name, instance.model_extra)
    return kept


def allows_extra(cls: Any) -> bool:
    """Whether the class is a pydantic model with a place of its own for undeclared fields."""
    return _is_pydantic_model(cls) and cls.model_config.get("extra") == "allow"


def assemble(cls: type, record: Record, values: dict[str, Any]) -> Any:
    """Makes an instance from its fields, by their Python names."""
    if record.construct:
        return record.construct(values)
    instance = cls.__new__(cls)  # type: ignore[call-overload]
    for name, value in values.items():
        object.__setattr__(instance, name, value)
    if record.check:
        record.check(instance)
    return instance
