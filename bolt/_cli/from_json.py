"""JSON arguments as the values that their Java types call for. It reads what `to_json` writes."""

import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import repeat
from pathlib import Path
from typing import Any

from bolt import java
from bolt._cli.java_types import parse_type
from bolt._cli.to_json import CLASS, ENTRIES, REFERENCE, RESERVED, VALUE
from bolt.java._declarations import conversions, naming_of
from bolt.java._mismatch import Mismatch, in_field, in_item, public_error, unexpected
from bolt.java._names import array_type
from bolt.java._records import BY_CONSTRUCTOR, assemble, missing_members, record_of
from bolt.java._shapes import ANY, Form, Shape, literal_check, member_for, shape_of
from bolt.serializers._json_forms import compile_shape
from bolt.serializers._json_scalars import scalar_converters

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_EXPONENTS = range(-1000, 1000)  # 1e999999999 is short to type, and slow to make an int of.
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_NUMPY_DIMENSIONS = 32
_OPEN = Form.ANY, Form.UNION, Form.OBJECT
_TYPED: dict[type, Any] = {list: java.TypedList, set: java.TypedSet, dict: java.TypedMap}


class Argument:
    """One argument as it was typed: JSON, a bare word, `@FILE`, or `@-` for standard input."""

    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._word: str | None = None
        self._problem: str | None = None
        if text.startswith("@") and text != "@":
            source = sys.stdin.buffer.read() if text == "@-" else Path(text[1:]).expanduser().read_bytes()
            try:
                self._document = _parse(source)
            except ValueError as error:
                raise ValueError(f"{name}: {text} is not JSON: {error}") from None
            return
        self._word = self._document = text
        try:
            if text not in _NOT_FINITE:
                self._document = _parse(text)
        except ValueError as error:
            if text.lstrip().startswith(("{", "[", '"')):
                self._problem = f"{name} is not JSON: {error}"

    def value(self, shape: Shape = ANY, *, classes: bool = True) -> Any:
        """Without `classes`, the document is taken as it stands."""
        document = self._document
        if self._word is not None and shape.cls in (str, java.Char) and not isinstance(document, str | None):
            document = self._word
        elif self._problem and shape.cls is not str:
            raise ValueError(self._problem)
        try:
            return _convert(document, shape) if classes else _as_it_stands(document)
        except Exception as error:
            raise ValueError(str(public_error(error, self._name))) from None


def _parse(source: str | bytes) -> Any:
    try:
        return json.loads(source, parse_float=Decimal, object_pairs_hook=_object)
    except ArithmeticError:
        raise ValueError("a number's exponent is too large") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} comes twice")
    return found


def _as_it_stands(document: Any) -> Any:
    return json.loads(json.dumps(document, default=_float))


def _convert(document: Any, shape: Shape) -> Any:
    if document is None and shape.form in (Form.ANY, Form.OPTIONAL, Form.OBJECT):
        return None
    if shape.form is Form.OPTIONAL:
        shape = shape.args[0]
    if isinstance(document, dict):
        if shape.form in _OPEN and (container := _named_container(document)) is not None:
            return container
        document, shape = _untagged(document, shape)
    match shape.form:
        case Form.ANY if isinstance(document, list):
            return _items(document, repeat(ANY))
        case Form.ANY if isinstance(document, dict):
            return _fields(document, lambda _: ANY)
        case Form.ANY:
            return _float(document) if isinstance(document, Decimal) else document
        case Form.SCALAR:
            return _scalar(document, shape)
        case Form.LITERAL:
            return literal_check(shape)(_convert(document, shape.args[0]))
        case Form.UNION:
            return _union(document, shape)
        case Form.COLLECTION | Form.ARRAY | Form.TUPLE:
            return _collection(document, shape)
        case Form.MAP:
            return _map(document, shape)
        case Form.OBJECT if shape.detail:
            fields = {"name": document} if isinstance(document, str) else document  # An enum has only that.
            if not isinstance(fields, dict):
                raise unexpected(f"an object or an enum's name for {shape.detail}", document)
            return java.Object(shape.detail, _fields(fields, lambda _: ANY))
        case Form.RECORD:
            return _record(document, shape)
        case Form.REGISTERED:
            return conversions[shape.cls].decode(_convert(document, shape.args[0] if shape.args else ANY))
        case Form.MESSAGE:
            from google.protobuf.json_format import ParseDict

            return ParseDict(_as_it_stands(document), shape.cls())
        case Form.ENUM if isinstance(document, dict):
            document = document.get("name")
    # What is left reads as the JSON serializer reads it: an enum, or a numpy array.
    return compile_shape(shape)[0].load(_as_it_stands(document), _NUMPY_DIMENSIONS)


def _named_container(document: dict[str, Any]) -> Any:
    """A list, set or map that must keep its Java class, such as a LinkedList for a field that is a Queue."""
    name, content = document.get(CLASS), document.get(VALUE, document.get(ENTRIES))
    if len(document) != 2 or not isinstance(name, str) or not isinstance(content, list | dict):
        return None
    _, shape = _untagged(document, ANY)
    if shape.form is Form.OBJECT:  # A class of the peer's own; on the wire, a set is a list too.
        shape = shape_of(dict if ENTRIES in document or isinstance(content, dict) else list)
    if not (typed := _TYPED.get(shape.cls)):
        return None
    return typed(_convert(content, shape), parse_type(name).name)


def _untagged(document: dict[str, Any], declared: Shape) -> tuple[Any, Shape]:
    """An object's content, and its shape once "@class" is taken into account."""
    if REFERENCE in document:
        raise Mismatch(f"{REFERENCE} appears only in results; write the value out")
    if CLASS not in document:
        return document, declared
    if not isinstance(name := document[CLASS], str):
        raise unexpected(f"a Java class as {CLASS}", name)
    content = {key: each for key, each in document.items() if key != CLASS}
    if content.keys() & {VALUE, ENTRIES} and len(content) > 1:
        raise Mismatch(f"an object with {VALUE} or {ENTRIES} has no other fields")
    named = parse_type(name).shape
    named = named.args[0] if named.form is Form.OPTIONAL else named
    if declared.form in (Form.RECORD, Form.ENUM) and not issubclass(named.cls, declared.cls):
        raise Mismatch(f"expected {naming_of(declared.cls).class_name} or a declared subclass, got {name}")
    is_subclass = declared.form is Form.RECORD and named.cls is not declared.cls
    shape = named if declared.form in _OPEN or is_subclass else declared
    return content.get(VALUE, content.get(ENTRIES, content)), shape


def _float(number: Any) -> float:
    if math.isinf(converted := float(number)):
        raise Mismatch(f"{number} is too large for a double")
    return converted


def _number(document: Any, cls: type) -> Any:
    """JavaScript writes a long as text, and so does a map's key. A spreadsheet writes 2 as 2.0."""
    if isinstance(document, str) and _NUMBER.fullmatch(document):
        document = Decimal(document)
    if not isinstance(document, Decimal):
        return document
    is_whole = document == document.to_integral_value() and document.as_tuple().exponent in _EXPONENTS
    return int(document) if is_whole and issubclass(cls, int) else _float(document)


def _scalar(document: Any, shape: Shape) -> Any:
    if issubclass(shape.cls, float) and str(document) in (*_NOT_FINITE, "nan", "inf", "-inf"):
        return shape.cls(document)
    if shape.cls is not bool and issubclass(shape.cls, int | float):
        document = _number(document, shape.cls)
    elif isinstance(document, Decimal) and shape.cls is not Decimal:
        document = _float(document)
    value = scalar_converters(shape)[1](document)
    if isinstance(value, datetime) and (zone := re.search(r"\[(.+)\]$", str(document))):
        from zoneinfo import ZoneInfo

        value = (
            value.astimezone(ZoneInfo(zone[1])) if value.tzinfo else value.replace(tzinfo=ZoneInfo(zone[1]))
        )
    # A marker such as java.Int picks the Java type where no annotation does.
    return shape.cls(value) if hasattr(shape.cls, "__supertype__") else value


def _union(document: Any, shape: Shape) -> Any:
    natural = member_for(shape, _float(document) if isinstance(document, Decimal) else document)
    fitting = []
    for member in [natural] if natural else shape.args:
        with suppress(Mismatch, ValueError):
            fitting.append(_convert(document, member))
    if len(fitting) > 1:
        raise Mismatch(f"cannot tell which member of {shape} is meant: give {CLASS}")
    if not fitting:
        raise unexpected(str(shape), document)
    return fitting[0]


def _items(document: list[Any], shapes: Any) -> list[Any]:
    items: list[Any] = []
    try:
        for item, shape in zip(document, shapes, strict=False):
            items.append(_convert(item, shape))
    except Exception as error:
        raise in_item(error, len(items)) from None
    return items


def _fields(document: dict[str, Any], shape_for: Callable[[str], Shape]) -> dict[str, Any]:
    fields = {}
    for key, item in document.items():
        name = key[1:] if key.startswith("@@") and RESERVED.fullmatch(key) else key
        try:
            fields[name] = _convert(item, shape_for(name))
        except Exception as error:
            raise in_field(error, name) from None
    return fields


def _collection(document: Any, shape: Shape) -> Any:
    if not isinstance(document, list):
        raise unexpected("an array", document)
    if shape.form is Form.TUPLE and len(document) != len(shape.args):
        raise Mismatch(f"expected {shape}, got {len(document)} items")
    items = _items(document, shape.args if shape.form is Form.TUPLE else repeat(shape.args[0]))
    if shape.form is Form.ARRAY:
        element = shape.args[0]
        return java.TypedList(
            items, f"[{element.detail}" if element.form is Form.OBJECT else array_type(element)
        )
    if shape.cls in (set, frozenset):
        return shape.cls(map(_hashable, items))
    return getattr(shape.cls, "_make", shape.cls)(items)


def _map(document: Any, shape: Shape) -> Any:
    """From an object, or from an array of pairs."""
    if isinstance(document, dict):
        values = _fields(document, lambda _: shape.args[1])
        pairs = [(_convert(key, shape.args[0]), value) for key, value in values.items()]
    else:
        pairs = _collection(document, Shape(Form.COLLECTION, list, (Shape(Form.TUPLE, tuple, shape.args),)))
    entries = shape.cls()
    for key, value in pairs:
        key = _hashable(key)
        entries[java.Key(key) if key in entries else key] = value
    return entries


def _hashable(key: Any) -> Any:
    return key if isinstance(key, Hashable) else java.Key(key)


def _record(document: Any, shape: Shape) -> Any:
    record = record_of(shape)
    if not isinstance(document, dict):
        raise unexpected(f"an object for {record.class_name}", document)
    members = {each.name: each for each in record.members} | {each.wire_name: each for each in record.members}
    if unknown := document.keys() - members.keys():
        known = ", ".join(each.wire_name for each in record.members)
        raise Mismatch(f"{record.class_name} has no field {min(unknown)!r}; it has {known}")
    values = {
        members[key].name: each for key, each in _fields(document, lambda key: members[key].shape).items()
    }
    if len(values) < len(document):
        raise Mismatch("a field is given by both its Java and its Python name")
    for member in missing_members(record, [members[key].wire_name for key in document]):
        if member.default and (default := member.default()) is not BY_CONSTRUCTOR:
            values[member.name] = default
    return assemble(shape.cls, record, values)
