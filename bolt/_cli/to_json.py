"""Any decoded value as a JSON document. What JSON lacks becomes an object with "@class"; see docs/cli.md."""

import base64
import json
import math
import re
from collections import deque
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from bolt import java
from bolt.java._declarations import conversions, naming_of
from bolt.java._records import Member, record_of, undeclared_of
from bolt.java._shapes import ANY, Form, Shape, exception_name, shape_of, shape_of_instances
from bolt.serializers._json_scalars import scalar_converters

CLASS, VALUE, ENTRIES, REFERENCE = "@class", "@value", "@entries", "@ref"
RESERVED = re.compile(r"@+(class|value|entries|ref)")
"""A real key of this form gets one more @."""

# A small message can share its parts so that copying them all would never end.
_MOST_COPIED = 10_000_000
_SIZE_OF_A_VALUE = 10


def to_json(value: Any, annotation: Any = Any, *, plain: bool = False) -> Any:
    """`plain` leaves the classes out."""
    return _Writer(plain).write(value, "$", shape_of(annotation))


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
        if _is_native(value):
            return value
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
        shape = shape_of(list) if isinstance(value, deque) else shape_of_instances(type(value))
        declared = declared.args[0] if declared.form is Form.OPTIONAL else declared
        parts = declared.args if declared.form in (Form.COLLECTION, Form.ARRAY, Form.MAP) else (ANY,)
        match shape.form:
            case Form.SCALAR:
                # Under an annotation such as java.Date, a value decodes to a plain datetime.
                is_marked = (
                    isinstance(value, datetime) and getattr(declared.cls, "__supertype__", None) is datetime
                )
                return self._tagged(declared.cls(value) if is_marked else value, VALUE, _text_of(value))
            case Form.COLLECTION | Form.ARRAY | Form.NDARRAY:
                return self._collection(
                    value.tolist() if shape.form is Form.NDARRAY else value, path, parts[0]
                )
            case Form.MAP:
                return self._map(value, path, parts[0], parts[-1])
            case Form.ENUM if self._plain:
                return _fields_of(value, shape.form)["name"]
            case Form.REGISTERED if shape.args:
                return self.write(conversions[shape.cls].encode(value), path, shape.args[0])
            case Form.MESSAGE:
                from google.protobuf.json_format import MessageToDict

                return MessageToDict(value)
        members = (
            _members(declared if declared.cls is shape.cls else shape) if shape.form is Form.RECORD else ()
        )
        shapes = {member.wire_name: member.shape for member in members}
        fields = {
            _escaped(name): self.write(each, self._step(path, _escaped(name)), shapes.get(name, ANY))
            for name, each in _fields_of(value, shape.form).items()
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
            fields[_escaped(name)] = self.write(each, self._step(path, _escaped(name)), item)
        return self._tagged(value, VALUE, fields) if is_tagged else fields

    def _tagged(self, value: Any, key: str, content: Any) -> Any:
        return content if self._plain else {CLASS: self._class_of(value), key: content}

    def _class_of(self, value: Any) -> str:
        self._size += len(name := _class_of(value))
        return name

    def _step(self, path: str, name: str) -> str:
        self._size += len(name)
        return f"{path}.{name}" if name.isidentifier() else f"{path}[{json.dumps(name, ensure_ascii=False)}]"


def _is_native(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return (
            type(value) in (bool, int, java.Int, java.Short, java.Byte, java.Long)
            and value.bit_length() <= 64
        )
    return value is None or isinstance(value, str)


def _text_of(value: Any) -> str:
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, float):
        return json.dumps(value)
    if isinstance(value, int):
        return str(Decimal(value))  # An int refuses to print more than 4,300 digits.
    if isinstance(value, datetime) and (zone := getattr(value.tzinfo, "key", None)):
        return f"{value.isoformat()}[{zone}]"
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


@cache
def _members(shape: Shape) -> tuple[Member, ...]:
    return record_of(shape).members


def _fields_of(value: Any, form: Form) -> Mapping[str, Any]:
    if form is Form.OBJECT:
        return dict(value.fields)
    if form is Form.ENUM:
        return {"name": naming_of(type(value)).renamed.get(value.name, value.name)}
    if form is Form.REGISTERED:
        return dict(conversions[type(value)].encode(value))
    if isinstance(value, java.Throwable):
        fields = value.fields
    else:
        members = _members(shape_of(type(value)))
        fields = {member.wire_name: getattr(value, member.name, None) for member in members}
        fields |= getattr(undeclared_of(value), "fields", {})
    if form is not Form.EXCEPTION:
        return fields
    return {
        "detailMessage": value.message if isinstance(value, java.Throwable) else str(value),
        **fields,
        "stackTrace": list(map(str, getattr(value, "frames", ()))),
        "cause": value.__cause__,
        "suppressedExceptions": list(getattr(value, "suppressed", ())),
    }


def _escaped(name: str) -> str:
    return f"@{name}" if RESERVED.fullmatch(name) else name
