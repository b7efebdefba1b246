"""Any decoded value as a JSON document. What JSON lacks is text, or else tagged with "@class"."""

import base64
import json
import math
import re
from collections import deque
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from typing import Any

from bolt import java
from bolt.errors import SerializationError
from bolt.java import _zones
from bolt.java._declarations import new_cache
from bolt.java._enums import EnumNames
from bolt.java._mismatch import Mismatch, public_error
from bolt.java._records import Record, record_of, take_apart
from bolt.java._shapes import ANY, Form, Shape, exception_name, shape_of, shape_of_instances
from bolt.java._undeclared import undeclared_of
from bolt.serializers._json_scalars import scalar_converters

CLASS, VALUE, ENTRIES, REFERENCE = "@class", "@value", "@entries", "@ref"
RESERVED = re.compile(r"@+(class|value|entries|ref)")
"""A real key of this form gets one more @."""

# A small message can share its parts so that copying them all would never end.
_MOST_COPIED = 10_000_000
_SIZE_OF_A_VALUE = 10
_MASK = "**********"

_records: dict[Shape, Record] = new_cache()


def to_json(value: Any, annotation: Any = Any, *, plain: bool = False) -> Any:
    """`plain` leaves the classes out."""
    try:
        return _Writer(plain).write(value, "$", shape_of(annotation))
    except Mismatch as error:
        raise public_error(error, "value") from None


class _Writer:
    """It keeps to three Python frames for each level, so that the deepest value fits the stack."""

    def __init__(self, plain: bool) -> None:
        self._plain = plain
        self._size = self._copied = 0
        self._first_seen: dict[int, tuple[str, Any]] = {}  # Holds each value, so that its id stays its own.
        self._finished: dict[int, tuple[Any, int]] = {}

    def write(self, value: Any, path: str, declared: Shape) -> Any:
        self._size += _SIZE_OF_A_VALUE + (len(value) if isinstance(value, str | bytes) else 0)
        if isinstance(value, java.Key):
            value = value.value
        declared = declared.args[0] if declared.form is Form.OPTIONAL else declared
        while declared.form is Form.REGISTERED and declared.args and value is not None:
            if declared.detail.is_secret and self._plain:
                return _MASK
            encode = (declared.detail.in_json or declared.detail).encode
            value, declared = encode(value) if encode else value, ANY if encode else declared.args[0]
        if _is_native(value):
            return _builtin(value)
        if id(value) in self._first_seen:
            return self._again(value)
        self._first_seen[id(value)], size_before = (path, value), self._size
        document = self._convert(value, path, declared)
        self._finished[id(value)] = document, self._size - size_before
        return document

    def _again(self, value: Any) -> Any:
        if finished := self._finished.get(id(value)):
            document, size = finished
            if self._copied + size <= _MOST_COPIED:
                self._copied += size
                self._size += size
                return document
        return {REFERENCE: self._first_seen[id(value)][0]}

    def _convert(self, value: Any, path: str, declared: Shape) -> Any:
        shape = _shape_of_value(value)
        parts = declared.args if declared.form in (Form.COLLECTION, Form.ARRAY, Form.MAP) else (ANY,)
        match shape.form:
            case Form.SCALAR if hasattr(value, "dtype"):
                return self.write(value.item(), path, ANY)
            case Form.SCALAR:
                # Under an annotation such as java.Date, a value decodes to a plain datetime.
                is_marked = (
                    isinstance(value, datetime) and getattr(declared.cls, "__supertype__", None) is datetime
                )
                return self._tagged(declared.cls(value) if is_marked else value, VALUE, _text_of(value))
            case Form.NDARRAY:
                return self.write(value.tolist(), path, ANY)
            case Form.COLLECTION | Form.ARRAY:
                return self._collection(value, path, parts[0])
            case Form.MAP:
                return self._map(value, path, parts[0], parts[-1])
            case Form.ENUM if self._plain:
                return EnumNames(shape).name_of(value)
            case Form.REGISTERED if shape.args:
                return self.write(value, path, shape)
            case Form.MESSAGE:
                from google.protobuf.json_format import MessageToDict

                return MessageToDict(value)
        fields = {
            _escaped(name): self.write(each, self._step(path, _escaped(name)), part)
            for name, (each, part) in _fields_of(
                value, declared if declared.cls is shape.cls else shape
            ).items()
        }
        return fields if self._plain else {CLASS: self._class_of(value), **fields}

    def _collection(self, value: Any, path: str, item: Shape) -> Any:
        is_set = isinstance(value, set | frozenset)
        is_tagged = is_set or not getattr(value, "type_name", "[").startswith("[")
        path = self._step(path, VALUE) if is_tagged and not self._plain else path
        ordered = sorted(value) if is_set and set(map(type, value)) in ({str}, {int}, {java.Int}) else value
        items = []
        for index, each in enumerate(ordered):
            items.append(self.write(each, f"{path}[{index}]", item))
        return self._tagged(value, VALUE, items) if is_tagged else items

    def _map(self, value: Any, path: str, key: Shape, item: Shape) -> Any:
        if not all(isinstance(name, str) for name in value):
            path = path if self._plain else self._step(path, ENTRIES)
            entries = []
            for index, (name, each) in enumerate(value.items()):
                entry = f"{path}[{index}]"
                entries.append([self.write(name, f"{entry}[0]", key), self.write(each, f"{entry}[1]", item)])
            return self._tagged(value, ENTRIES, entries)
        is_tagged = isinstance(value, java.TypedMap) and not self._plain
        path = self._step(path, VALUE) if is_tagged else path
        fields = {}
        for name, each in value.items():
            name = str.__str__(name) if self._plain else _escaped(name)
            fields[name] = self.write(each, self._step(path, name), item)
        return self._tagged(value, VALUE, fields) if is_tagged else fields

    def _tagged(self, value: Any, key: str, content: Any) -> Any:
        return content if self._plain else {CLASS: self._class_of(value), key: content}

    def _class_of(self, value: Any) -> str:
        self._size += len(name := _class_of(value))
        return name

    def _step(self, path: str, name: str) -> str:
        self._size += len(name)
        return f"{path}.{name}" if name.isidentifier() else f"{path}[{json.dumps(name, ensure_ascii=False)}]"


def _shape_of_value(value: Any) -> Shape:
    try:
        return shape_of(list) if isinstance(value, deque) else shape_of_instances(type(value))
    except SerializationError:  # Such as a Path, which cannot be sent without an annotation but can be shown.
        return shape_of(type(value))


def _builtin(value: Any) -> Any:
    """Without its subclass, such as java.Int, which other libraries may refuse."""
    cls = next(base for base in type(value).__mro__ if base.__module__ == "builtins")
    return value if cls is type(value) else str.__str__(value) if cls is str else cls(value)


def _is_native(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return (
            type(value) in (bool, int, java.Int, java.Short, java.Byte, java.Long)
            and value.bit_length() <= 64
        )
    return value is None or (isinstance(value, str) and not isinstance(value, Enum))


def _text_of(value: Any) -> str:
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, float):
        return json.dumps(value)
    if isinstance(value, int):
        return str(Decimal(value))  # An int refuses to print more than 4,300 digits.
    if isinstance(value, datetime) and value.tzinfo and (zone := _zones.region_of(value.tzinfo)):
        return f"{value.isoformat()}[{zone}]"
    if isinstance(value, tzinfo):
        return _zones.to_id(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(scalar_converters(shape_of(timedelta))[0](value))
    return str(value)


def _class_of(value: Any) -> str:
    if isinstance(value, bytes | bytearray | memoryview):
        return "byte[]"
    if isinstance(value, BaseException):
        return exception_name(value)
    # An object of an unknown subclass is read as its base, and keeps its name beside its extra fields.
    undeclared = value if isinstance(value, java.Object) else undeclared_of(value)
    return undeclared.class_name if undeclared is not None else java.class_name_of(value)


def _fields_of(value: Any, shape: Shape) -> dict[str, tuple[Any, Shape]]:
    if shape.form is Form.ENUM:
        return {"name": (EnumNames(shape).name_of(value), ANY)}
    if shape.form is Form.RECORD:
        return take_apart(value, _record(shape)).fields
    if shape.form is Form.EXCEPTION:
        fields = _fields_of_exception(value, shape)
    else:
        fields = value.fields if shape.form is Form.OBJECT else shape.detail.encode(value)
    return {name: (each, ANY) for name, each in fields.items()}


def _fields_of_exception(error: BaseException, shape: Shape) -> dict[str, Any]:
    message: str | None = str(error)
    if isinstance(error, java.Throwable):
        message = error.message
        fields = error.fields | {"stackTrace": error.frames, "suppressedExceptions": error.suppressed}
    else:
        fields = {member.wire_name: getattr(error, member.name, None) for member in _record(shape).members}
        fields |= getattr(undeclared_of(error), "fields", {})
    return {
        "detailMessage": message,
        **fields,
        "stackTrace": list(map(str, fields.get("stackTrace", ()))),
        "cause": error.__cause__,
        "suppressedExceptions": list(fields.get("suppressedExceptions", ())),
    }


def _record(shape: Shape) -> Record:
    return _records.get(shape) or _records.setdefault(shape, record_of(shape))


def _escaped(name: str) -> str:
    return f"@{name}" if RESERVED.fullmatch(name) else name
