"""Any decoded value as a JSON document. What JSON lacks becomes an object with "@class"; see docs/cli.md."""

import base64
import json
import math
import re
from collections import deque
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from bolt import java
from bolt.java._declarations import conversions, naming_of
from bolt.java._records import record_of, undeclared_of
from bolt.java._shapes import Form, exception_name, shape_of, shape_of_instances
from bolt.serializers._json_scalars import scalar_converters

CLASS, VALUE, REFERENCE = "@class", "@value", "@ref"
RESERVED = re.compile(r"@+(class|value|ref)")
"""A real key of this form gets one more @."""

# A small message can share its parts so that copying them all would never end.
_MOST_COPIED = 10_000_000
_SIZE_OF_A_VALUE = 10


def to_json(value: Any, *, plain: bool = False) -> Any:
    """`plain` leaves the classes out."""
    return _Writer(plain).write(value, "$")


class _Writer:
    def __init__(self, plain: bool) -> None:
        self._plain = plain
        self._size = self._copied = 0
        self._first_seen: dict[int, tuple[str, Any]] = {}  # Holds each value, so that its id stays its own.
        self._finished: dict[int, tuple[Any, int]] = {}

    def write(self, value: Any, path: str) -> Any:
        self._size += _SIZE_OF_A_VALUE + (len(value) if isinstance(value, str | bytes) else 0)
        if isinstance(value, java.Key):
            value = value.value
        if _is_native(value):
            return value
        if id(value) in self._first_seen:
            return self._again(value)
        self._first_seen[id(value)], size_before = (path, value), self._size
        document = self._convert(value, path)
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

    def _convert(self, value: Any, path: str) -> Any:
        inner = path if self._plain else path + _step(VALUE)
        shape = shape_of_instances(type(value)) if not isinstance(value, deque) else shape_of(list)
        match shape.form:
            case Form.SCALAR:
                return self._tagged(value, _text_of(value))
            case Form.COLLECTION if isinstance(value, set | frozenset):
                members = (
                    sorted(value) if {type(each) for each in value} in ({str}, {int}, {java.Int}) else value
                )
                return self._tagged(
                    value, [self.write(each, f"{inner}[{n}]") for n, each in enumerate(members)]
                )
            case Form.COLLECTION | Form.ARRAY | Form.NDARRAY:
                items = value.tolist() if shape.form is Form.NDARRAY else value
                return [self.write(each, f"{path}[{n}]") for n, each in enumerate(items)]
            case Form.MAP if not all(isinstance(key, str) for key in value):
                entries = [
                    [self.write(key, f"{inner}[{n}][0]"), self.write(item, f"{inner}[{n}][1]")]
                    for n, (key, item) in enumerate(value.items())
                ]
                return self._tagged(value, entries)
            case Form.ENUM if self._plain:
                return _fields_of(value, shape.form)["name"]
            case Form.REGISTERED if shape.args:
                return self.write(conversions[shape.cls].encode(value), path)
            case Form.MESSAGE:
                from google.protobuf.json_format import MessageToDict

                return MessageToDict(value)
        fields = {_escaped(name): each for name, each in _fields_of(value, shape.form).items()}
        document = {} if self._plain or shape.form is Form.MAP else {CLASS: _class_of(value)}
        self._size += sum(map(len, [*fields, *document.values()]))
        return document | {name: self.write(each, path + _step(name)) for name, each in fields.items()}

    def _tagged(self, value: Any, content: Any) -> Any:
        return content if self._plain else {CLASS: _class_of(value), VALUE: content}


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


def _fields_of(value: Any, form: Form) -> Mapping[str, Any]:
    if form is Form.MAP:
        return dict(value)
    if form is Form.OBJECT:
        return dict(value.fields)
    if form is Form.ENUM:
        return {"name": naming_of(type(value)).renamed.get(value.name, value.name)}
    if form is Form.REGISTERED:
        return dict(conversions[type(value)].encode(value))
    if isinstance(value, java.Throwable):
        fields = value.fields
    else:
        members = record_of(shape_of(type(value))).members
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


def _step(name: str) -> str:
    return f".{name}" if name.isidentifier() else f"[{json.dumps(name, ensure_ascii=False)}]"
