"""Reduces annotations to shapes, from which Java names and every serializer's plans are derived."""

import collections
import enum
import sys
import types
import typing
from collections import abc
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Any, NamedTuple, get_args, get_origin

from bolt.errors import SerializationError
from bolt.java import _markers as markers
from bolt.java._declarations import conversions, is_named, is_record, naming_of
from bolt.java._mismatch import unexpected
from bolt.java._throwable import StackFrame, Throwable
from bolt.java._values import Object


class Form(enum.Enum):
    ANY = enum.auto()
    SCALAR = enum.auto()
    OPTIONAL = enum.auto()
    UNION = enum.auto()
    LITERAL = enum.auto()
    COLLECTION = enum.auto()
    TUPLE = enum.auto()
    ARRAY = enum.auto()
    NDARRAY = enum.auto()
    MAP = enum.auto()
    ENUM = enum.auto()
    RECORD = enum.auto()
    EXCEPTION = enum.auto()
    REGISTERED = enum.auto()
    OBJECT = enum.auto()
    MESSAGE = enum.auto()


class Shape(NamedTuple):
    """An annotation in normal form.

    Attributes:
        cls: The Python class of its values.
        args: The shapes of its items, members or type arguments.
        detail: The Java class of a scalar, the typed values of a literal, or the dtype of a numpy array.
    """

    form: Form
    cls: Any = object
    args: tuple["Shape", ...] = ()
    detail: Any = None

    def __str__(self) -> str:
        if self.form in (Form.OPTIONAL, Form.UNION):
            return " | ".join(map(str, self.args)) + " | None" * (self.form is Form.OPTIONAL)
        if self.form is Form.LITERAL:
            return " or ".join(repr(value) for _, value in self.detail)
        name = {object: "Any", types.NoneType: "None"}.get(self.cls, self.cls.__name__)
        prefix = "java." if self.cls.__module__.startswith("bolt.java") else ""
        return prefix + name + (f"[{', '.join(map(str, self.args))}]" if self.args else "")


ANY = Shape(Form.ANY)

_SCALARS: dict[Any, str] = {
    types.NoneType: "java.lang.Void",
    bool: "java.lang.Boolean",
    int: "java.lang.Long",
    float: "java.lang.Double",
    str: "java.lang.String",
    bytes: "[B",
    bytearray: "[B",
    memoryview: "[B",
    datetime: "java.time.LocalDateTime",
    date: "java.time.LocalDate",
    time: "java.time.LocalTime",
    timedelta: "java.time.Duration",
    timezone: "java.time.ZoneOffset",
    tzinfo: "java.time.ZoneId",
    StackFrame: "java.lang.StackTraceElement",
    markers.Byte: "java.lang.Byte",
    markers.Short: "java.lang.Short",
    markers.Int: "java.lang.Integer",
    markers.Long: "java.lang.Long",
    markers.BigInteger: "java.math.BigInteger",
    markers.Float: "java.lang.Float",
    markers.Char: "java.lang.Character",
    markers.Date: "java.util.Date",
    markers.Instant: "java.time.Instant",
    markers.LocalDateTime: "java.time.LocalDateTime",
    markers.OffsetDateTime: "java.time.OffsetDateTime",
    markers.ZonedDateTime: "java.time.ZonedDateTime",
    markers.Timestamp: "java.sql.Timestamp",
    markers.SqlDate: "java.sql.Date",
    markers.SqlTime: "java.sql.Time",
    markers.Calendar: "java.util.Calendar",
}
# Matched by name, so that importing bolt does not import their modules.
_LATE_SCALARS = {
    "decimal.Decimal": "java.math.BigDecimal",
    "uuid.UUID": "java.util.UUID",
    "zoneinfo.ZoneInfo": "java.time.ZoneId",
}
_NUMPY_SCALARS: dict[str, Any] = {
    "bool": bool,
    "int8": markers.Byte,
    "int16": markers.Short,
    "int32": markers.Int,
    "int64": int,
    "uint8": markers.Short,
    "uint16": markers.Int,
    "uint32": int,
    "float16": markers.Float,
    "float32": markers.Float,
    "float64": float,
}
_COLLECTIONS: dict[Any, type] = {
    list: list,
    set: set,
    frozenset: frozenset,
    collections.deque: collections.deque,
    abc.Iterable: list,
    abc.Collection: list,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Set: set,
    abc.MutableSet: set,
}
_MAPS: dict[Any, type] = {
    dict: dict,
    collections.OrderedDict: collections.OrderedDict,
    abc.Mapping: dict,
    abc.MutableMapping: dict,
}
_WRAPPERS = (typing.Annotated, typing.Final, typing.Required, typing.NotRequired)


def shape_of(annotation: Any, bound: abc.Mapping[Any, Shape] = types.MappingProxyType({})) -> Shape:
    """`bound` gives the shapes of type variables, and has the aliases and classes that are being expanded."""
    origin, args = get_origin(annotation) or annotation, get_args(annotation)
    if annotation is None:
        return shape_of(types.NoneType)
    if origin in (Any, object) or isinstance(annotation, typing.ForwardRef):
        return ANY  # Resolved hints keep a forward reference only where an alias refers to itself.
    if origin in _WRAPPERS:
        return shape_of(args[0], bound)
    if isinstance(annotation, typing.TypeVar):
        return bound.get(annotation) or shape_of(annotation.__bound__ or Any)
    if isinstance(annotation, typing.NewType):
        return shape_of(annotation.__supertype__, bound)
    if type(origin).__name__ == "TypeAliasType":
        return ANY if origin in bound else shape_of(_expanded(origin, args), {**bound, origin: ANY})
    if origin in (typing.Union, types.UnionType):
        return _union([shape_of(arg, bound) for arg in args])
    if origin is typing.Literal:
        values = tuple((type(value), value) for value in args if value is not None)
        members = _union([shape_of(cls) for cls, _ in values])
        return _union(
            [Shape(Form.LITERAL, members.cls, (members,), values), *[shape_of(None)] * (None in args)]
        )
    if not isinstance(origin, type):
        raise SerializationError(f"{annotation!r} is not a type that bolt can send")
    if _derives(origin, "numpy", "ndarray"):
        return _ndarray(origin, args)
    if origin is tuple and (... in args or annotation in (tuple, typing.Tuple)):  # noqa: UP006
        return Shape(Form.COLLECTION, tuple, (shape_of(args[0], bound) if args else ANY,))
    shape = _shape_of_class(origin, tuple(shape_of(arg, bound) for arg in args), bound)
    if shape is None:
        raise _unknown(origin)
    return shape


def shape_of_instances(cls: type) -> Shape:
    """The shape of values that come with no annotation: that of the nearest base class which has one."""
    if _derives(cls, "numpy", "ndarray"):
        return Shape(Form.NDARRAY, cls)
    if issubclass(cls, tuple) and cls is not StackFrame and cls not in conversions:
        return Shape(Form.COLLECTION, tuple, (ANY,))
    for base in cls.__mro__[:-1]:
        if base is not collections.deque and (shape := _shape_of_class(base, (), {})):
            return shape
    raise _unknown(cls)


def _expanded(alias: Any, args: tuple[Any, ...]) -> Any:
    """What a `type` statement stands for, with its arguments filled in."""
    value, given = alias.__value__, dict(zip(alias.__type_params__, args, strict=False))
    if isinstance(value, typing.TypeVar):
        return given.get(value, Any)
    parameters = getattr(value, "__parameters__", ())
    return value[tuple(given.get(parameter, Any) for parameter in parameters)] if parameters else value


def _unknown(cls: type) -> SerializationError:
    return SerializationError(
        f"{cls.__module__}.{cls.__qualname__} has no Java type: make it a dataclass or use java.register"
    )


def _inside(cls: type, bound: abc.Mapping[Any, Shape]) -> dict[Any, Shape]:
    """What is bound within a class whose shape holds those of its parts, so that it cannot be one of them."""
    if cls in bound:
        raise SerializationError(f"{cls.__name__} contains itself, which only a class with Java fields can")
    return {outer: ANY for outer in (*bound, cls) if isinstance(outer, type)}


def _shape_of_class(cls: type, args: tuple[Shape, ...], bound: abc.Mapping[Any, Shape]) -> Shape | None:
    if cls in conversions:
        travels_as = conversions[cls].travels_as
        if isinstance(travels_as, str):
            return Shape(Form.REGISTERED, cls, detail=travels_as)
        return Shape(Form.REGISTERED, cls, (shape_of(travels_as, _inside(cls, bound)),))
    if java_class := _SCALARS.get(cls) or _LATE_SCALARS.get(f"{cls.__module__}.{cls.__name__}"):
        return Shape(Form.SCALAR, cls, detail=java_class)
    if cls in _COLLECTIONS:
        return Shape(Form.COLLECTION, _COLLECTIONS[cls], args or (ANY,))
    if cls in _MAPS or typing.is_typeddict(cls):
        return Shape(Form.MAP, _MAPS.get(cls, dict), args if cls in _MAPS and args else (ANY, ANY))
    if cls is markers.Array:
        return Shape(Form.ARRAY, cls, args or (ANY,))
    if cls is tuple:
        return Shape(Form.TUPLE, cls, args)
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        hints, inside = typing.get_type_hints(cls), _inside(cls, bound)
        return Shape(Form.TUPLE, cls, tuple(shape_of(hints.get(name, Any), inside) for name in cls._fields))
    if issubclass(cls, Object):
        return Shape(Form.OBJECT, Object)
    if issubclass(cls, enum.Enum):
        return Shape(Form.ENUM, cls)
    if issubclass(cls, BaseException):
        return Shape(Form.EXCEPTION, cls)
    if _derives(cls, "google.protobuf.message", "Message"):
        return Shape(Form.MESSAGE, cls)
    if is_record(cls):
        return Shape(Form.RECORD, cls, args)
    if _derives(cls, "numpy", "generic") and cls.__name__.rstrip("_") in _NUMPY_SCALARS:
        return shape_of(_NUMPY_SCALARS[cls.__name__.rstrip("_")])
    return None


def _union(shapes: list[Shape]) -> Shape:
    flat = [part for shape in shapes for part in _members(shape)]
    members = tuple(dict.fromkeys(shape for shape in flat if shape.cls is not types.NoneType))
    if ANY in members:
        return ANY
    if not members:
        return shape_of(None)
    shape = members[0] if len(members) == 1 else Shape(Form.UNION, object, members)
    return Shape(Form.OPTIONAL, shape.cls, (shape,)) if shape_of(None) in flat else shape


def _members(shape: Shape) -> tuple[Shape, ...]:
    if shape.form is Form.OPTIONAL:
        return (*_members(shape.args[0]), shape_of(None))
    return shape.args if shape.form is Form.UNION else (shape,)


def member_for(union: Shape, value: Any) -> Shape | None:
    """The member of a union that takes a value: that of its own class, else of a base, else a near one."""
    near = {int: float, tuple: list, list: tuple, set: frozenset, frozenset: set}.get(type(value))
    for cls in (*type(value).__mro__[: 1 if isinstance(value, bool) else -1], near):
        for member in union.args:
            plain = list if member.form is Form.ARRAY else getattr(member.cls, "__supertype__", member.cls)
            if member.form is Form.LITERAL:
                if _is_literal(member, value):
                    return member
            elif cls in (member.cls, plain):
                return member
    return None


def _is_literal(shape: Shape, value: Any) -> bool:
    return any(
        isinstance(value, cls) and isinstance(value, bool) == (cls is bool) and value == allowed
        for cls, allowed in shape.detail
    )


def literal_check(shape: Shape) -> abc.Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not _is_literal(shape, value):
            raise unexpected(str(shape), value)
        return value

    return check


def _derives(cls: type, module: str, base: str) -> bool:
    """Whether the class derives from one in an optional library, which is never imported for this."""
    return issubclass(cls, getattr(sys.modules.get(module), base, ()))


def _ndarray(cls: type, args: tuple[Any, ...]) -> Shape:
    scalar = next(iter(get_args(args[1])), None) if args else None
    name = getattr(scalar, "__name__", "").rstrip("_")
    return Shape(Form.NDARRAY, cls, detail=name if name in _NUMPY_SCALARS else None)


def element_of(dtype: str) -> Shape:
    """The Java element type that holds a numpy dtype."""
    if dtype not in _NUMPY_SCALARS:
        raise SerializationError(f"Java has no array for the numpy dtype {dtype}")
    return shape_of(markers.Byte if dtype == "uint8" else _NUMPY_SCALARS[dtype])


def declared_exception(cls: type) -> type | None:
    """The class as which an exception travels, if it or a base is declared."""
    return next((base for base in cls.__mro__ if is_named(base)), None)


def exception_name(error: BaseException) -> str:
    if declared := declared_exception(type(error)):
        return naming_of(declared).class_name
    return error.class_name if isinstance(error, Throwable) else "java.lang.RuntimeException"
