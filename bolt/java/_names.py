"""The Java names of annotations and values."""

import re
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import datetime, time, tzinfo
from typing import Any

from bolt.errors import SerializationError
from bolt.java import _markers as markers
from bolt.java._declarations import default_name, is_named, naming_of, new_cache
from bolt.java._shapes import (
    JAVA_DTYPES,
    Form,
    Shape,
    declared_exception,
    element_of,
    exception_name,
    shape_of,
    shape_of_instances,
)
from bolt.java._types import UNBOXED, array_of
from bolt.java._values import Key, OutOfRange, TypedList, TypedMap, TypedSet

_OBJECT = "java.lang.Object"
_HESSIAN_ELEMENTS = {"java.lang.String": "string", _OBJECT: "object", "java.util.Date": "date"}
_JAVA_ELEMENTS = {short: name for name, short in _HESSIAN_ELEMENTS.items()}
_RUNTIME_CLASSES: dict[type, str] = {
    list: "java.util.ArrayList",
    tuple: "java.util.ArrayList",
    deque: "java.util.LinkedList",
    set: "java.util.HashSet",
    frozenset: "java.util.HashSet",
    dict: "java.util.HashMap",
    defaultdict: "java.util.HashMap",
    Counter: "java.util.HashMap",
    OrderedDict: "java.util.LinkedHashMap",
    markers.Char: "java.lang.String",
}
_HANDLES = {
    "com.caucho.hessian.io.LocaleHandle": "java.util.Locale",
    "com.caucho.hessian.io.CalendarHandle": "java.util.Calendar",
    **{
        f"com.caucho.hessian.io.java8.{name}Handle": f"java.time.{name}"
        for name in (
            *("Year", "YearMonth", "MonthDay", "Period", "ZoneId", "Duration", "Instant"),
            *("LocalDate", "LocalDateTime", "OffsetDateTime", "ZonedDateTime"),
        )
    },
}
_TYPED = TypedList, TypedSet, TypedMap
_of_instances: dict[type, tuple[Shape, str]] = new_cache()


def signature_for(annotation: Any) -> str:
    """`Class.getName()` of a parameter with this annotation: `long`, `java.util.List`, `[I`."""
    return _signature(shape_of(annotation))


def signature_of(value: Any) -> str:
    """`Class.getName()` of the parameter that most likely takes this value."""
    if value is None:
        return _OBJECT
    if (known := _of_instances.get(type(value))) is None:
        shape = shape_of_instances(type(value))
        known = _of_instances[type(value)] = shape, _signature(shape)
    shape, usual = known
    name = _name_by_value(value, shape)
    if name and (name.startswith("[") or shape.form not in (Form.COLLECTION, Form.MAP)):
        return name
    return usual


def class_name_for(annotation: Any) -> str | None:
    """The class that Java makes of values with this annotation, or None if that depends on the value.

    Given the type of a value that has no annotation, an answer holds for all values of exactly that type,
    except for an `int` past 64 bits, which is a `java.math.BigInteger`.
    """
    try:
        shape = shape_of(annotation)
    except SerializationError:
        return None
    return _runtime_class(shape)


def class_name_of(value: Any) -> str:
    """The class that Java makes of this value when it has no annotation."""
    if value is None:
        return _OBJECT
    if isinstance(value, Key):
        return class_name_of(value.value)
    try:
        shape = shape_of_instances(type(value))
    except SerializationError:  # A user's own serializer may carry it all the same.
        return default_name(type(value))
    return _name_by_value(value, shape) or _runtime_class(shape) or _signature(shape)


def array_type(element: Shape) -> str:
    """Hessian's name for an array of this element: `[int`, `[string`, `[[com.shop.Item`."""
    inner = element.args[0] if element.form is Form.OPTIONAL else element
    if inner.form is Form.ARRAY:
        return "[" + array_type(inner.args[0])
    name = _signature(element)
    return "[[byte" if name == "[B" else "[" + _HESSIAN_ELEMENTS.get(name, name)


def _signature(shape: Shape) -> str:
    if shape.form is Form.REGISTERED and shape.args:
        return _signature(shape.args[0])
    name = _boxed(shape)
    return name if shape.form is Form.OPTIONAL else UNBOXED.get(name, name)


def _boxed(shape: Shape) -> str:
    match shape.form:
        case Form.OPTIONAL | Form.LITERAL | Form.REGISTERED if shape.args:
            return _boxed(shape.args[0])
        case Form.SCALAR:
            return str(shape.detail)
        case Form.REGISTERED:
            return str(shape.detail.travels_as)
        case Form.COLLECTION | Form.TUPLE:
            return "java.util.Set" if shape.cls in (set, frozenset) else "java.util.List"
        case Form.MAP:
            return "java.util.Map"
        case Form.ARRAY:
            return array_of(_signature(shape.args[0]))
        case Form.NDARRAY if shape.detail in JAVA_DTYPES:
            return array_of(_signature(element_of(shape.detail)))
        case Form.ENUM | Form.RECORD:
            return naming_of(shape.cls).class_name
        case Form.EXCEPTION:
            declared = declared_exception(shape.cls)
            return naming_of(declared).class_name if declared else "java.lang.Throwable"
        case Form.UNION:
            return _common_base(shape)
        case Form.MESSAGE if shape.cls.DESCRIPTOR:
            return _message_class(shape.cls.DESCRIPTOR)
    return _OBJECT


def _message_class(message: Any) -> str:
    """The class that protoc generates for a protobuf message."""
    file, options = message.file, message.file.GetOptions()
    name = message.full_name.removeprefix(f"{file.package}.").replace(".", "$")
    if not options.java_multiple_files:
        stem = file.name.rpartition("/")[2].removesuffix(".proto")
        outer = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z]+|[0-9]+", stem))
        if outer in {*file.message_types_by_name, *file.enum_types_by_name, *file.services_by_name}:
            outer += "OuterClass"
        name = f"{options.java_outer_classname or outer}${name}"
    return ".".join(filter(None, (options.java_package or file.package, name)))


def _common_base(union: Shape) -> str:
    members = [member for member in union.args if member.cls is not OutOfRange]
    if len(members) == 1:
        return _boxed(members[0])
    for base in members[0].cls.__mro__:
        if is_named(base) and all(issubclass(member.cls, base) for member in members):
            return naming_of(base).class_name
    return _OBJECT


def _runtime_class(shape: Shape) -> str | None:
    if shape.form in (Form.OPTIONAL, Form.LITERAL, Form.REGISTERED) and shape.args:
        return _runtime_class(shape.args[0])
    if shape.form in (Form.UNION, Form.NDARRAY) or shape.cls in (datetime, time, tzinfo):
        return None
    name = _RUNTIME_CLASSES.get(tuple if shape.form is Form.TUPLE else shape.cls) or _boxed(shape)
    if name == "java.util.Calendar":
        return "java.util.GregorianCalendar"
    return None if name in (_OBJECT, "java.lang.Void", "java.lang.Throwable", "java.time.ZoneId") else name


def _name_by_value(value: Any, shape: Shape) -> str | None:
    if shape.form is Form.OBJECT:
        return _HANDLES.get(value.class_name) or str(value.class_name)
    if shape.form is Form.EXCEPTION:
        return exception_name(value)
    if shape.form is Form.NDARRAY and value.ndim and value.dtype.name in JAVA_DTYPES:
        return "[" * (int(value.ndim) - 1) + array_of(_signature(element_of(value.dtype.name)))
    if isinstance(value, _TYPED):
        element = value.type_name.lstrip("[")
        if dimensions := len(value.type_name) - len(element):
            return "[" * (dimensions - 1) + array_of(_JAVA_ELEMENTS.get(element, element))
        return value.type_name
    if shape.cls is int and not -(2**63) <= value < 2**63:
        return "java.math.BigInteger"
    if shape.cls in (datetime, time) and value.tzinfo is not None:
        return "java.time.ZonedDateTime" if shape.cls is datetime else "java.time.OffsetTime"
    return None
