"""Makes the converter for each shape."""

from collections import abc, deque
from contextlib import suppress
from decimal import Decimal
from typing import Any

import orjson

from bolt import java
from bolt.errors import SerializationError
from bolt.java._declarations import conversions, declared_class, is_record, naming_of, new_cache
from bolt.java._mismatch import Mismatch, instance_check, unexpected
from bolt.java._records import (
    Record,
    keep_undeclared,
    missing_members,
    record_of,
    subclass_shape,
    undeclared_of,
)
from bolt.java._scalars import INTEGER_BITS
from bolt.java._shapes import ANY, Form, Shape, element_of, literal_check, member_for, shape_of
from bolt.serializers._json_parse import parse
from bolt.serializers._json_scalars import Convert, dump_float, dump_integer, scalar_converters
from bolt.serializers._json_walks import (
    CLASS_KEY,
    Converter,
    Custom,
    Entries,
    Fields,
    Items,
    Nullable,
    Scalar,
    Untyped,
    as_set,
)

_compiled: dict[Shape, tuple[Converter, bool]] = new_cache()
_by_class: dict[type, Converter] = new_cache()


def compile_shape(shape: Shape) -> tuple[Converter, bool]:
    """The shape's converter, and whether it may need the exact digits of numbers."""
    if not (compiled := _compiled.get(shape)):
        compiler = _Compiler()
        compiled = _compiled[shape] = compiler.compile(shape), compiler.has_decimals
    return compiled


def _converter_of(cls: type) -> Converter:
    if not (converter := _by_class.get(cls)):
        converter = _by_class[cls] = compile_shape(shape_of(cls))[0]
    return converter


def _string_key(key: Any, _: int) -> str:
    if not isinstance(key, str):
        raise unexpected("a str key, or an annotation such as dict[int, str]", key)
    return str.__str__(key)


def _dump_unusual(value: Any, depth: int) -> Any:
    """With no annotation, only what JSON itself has can arrive equal."""
    if isinstance(value, int):
        return dump_integer(value)
    if isinstance(value, float):
        return dump_float(value)
    if is_record(type(value)):  # Its class is annotation enough, for a reader that declares it too.
        return _converter_of(type(value)).dump(value, depth)
    raise unexpected("a value that JSON has, or an annotation that says how to read it back", value)


def _load_unusual(value: Any, _: int) -> Any:
    return dump_float(value) if isinstance(value, float) else value


_STRING_KEY = Custom(_string_key, _string_key)
_UNTYPED = Untyped(_STRING_KEY, Custom(_dump_unusual, _load_unusual))


class _Compiler:
    def __init__(self) -> None:
        self.converters: dict[Shape, Converter] = {ANY: _UNTYPED}
        self.has_decimals = False
        self._unfinished: list[tuple[Fields, Record]] = []

    def compile(self, shape: Shape) -> Converter:
        converter = self.converter(shape)
        # Classes get their fields afterwards, as they may contain themselves, or form a long chain.
        while self._unfinished:
            fields, record = self._unfinished.pop()
            for member in record.members:
                fields.add(member, self.converter(member.shape))
        return converter

    def converter(self, shape: Shape) -> Converter:
        if shape not in self.converters:
            self.converters[shape] = self._new(shape)
        return self.converters[shape]

    def _new(self, shape: Shape) -> Converter:
        match shape.form:
            case Form.SCALAR:
                self.has_decimals |= shape.cls is Decimal
                return Scalar(shape.cls, *scalar_converters(shape))
            case Form.OPTIONAL:
                return Nullable(self.converter(shape.args[0]))
            case Form.LITERAL:
                return self._converted(shape.args[0], literal_check(shape), literal_check(shape))
            case Form.UNION:
                return self._union(shape)
            case Form.COLLECTION | Form.ARRAY | Form.TUPLE:
                return self._collection(shape)
            case Form.NDARRAY if shape.detail:
                return self._ndarray(shape)
            case Form.MAP:
                return self._map(shape)
            case Form.ENUM:
                return _enum(shape)
            case Form.RECORD:
                return self._record(shape)
            case Form.REGISTERED:
                conversion, check = conversions[shape.cls], instance_check(str(shape), shape.cls)
                wire = shape.args[0] if shape.args else shape_of(dict[str, Any])
                return self._converted(wire, lambda value: conversion.encode(check(value)), conversion.decode)
        raise SerializationError(f"JSON has no form for {shape}")

    def _converted(self, wire: Shape, encode: Convert, decode: Convert) -> Converter:
        item = self.converter(wire)
        return Custom(
            lambda value, depth: item.dump(encode(value), depth),
            lambda value, depth: decode(item.load(value, depth)),
        )

    def _collection(self, shape: Shape) -> Converter:
        cls, parts = list if shape.form is Form.ARRAY else shape.cls, tuple(map(self.converter, shape.args))
        if cls in (set, frozenset):
            return Items(str(shape), abc.Set, parts, finish=lambda items: cls(as_set(items)))
        finish = None if cls is list else getattr(cls, "_make", cls)
        return Items(
            str(shape), (list, tuple, deque), parts, finish=finish, by_position=shape.form is Form.TUPLE
        )

    def _ndarray(self, shape: Shape) -> Converter:
        import numpy as np

        item = self.converter(shape_of(int) if shape.detail == "uint8" else element_of(shape.detail))
        check = instance_check(str(shape), np.ndarray)

        def converter_for(value: Any) -> Converter:
            if type(value) is not list:
                return item
            return rows if value and type(value[0]) is list else row

        nested = Custom(
            lambda value, depth: converter_for(value).dump(value, depth),
            lambda value, depth: converter_for(value).load(value, depth),
        )
        row, rows = Items(str(shape), list, (item,)), Items(str(shape), list, (nested,))
        return Custom(
            lambda value, depth: nested.dump(check(value).tolist(), depth),
            lambda value, depth: np.array(nested.load(value, depth), shape.detail),
        )

    def _map(self, shape: Shape) -> Converter:
        key_shape, item_shape = shape.args
        return Entries(
            str(shape),
            abc.Mapping,
            _STRING_KEY if key_shape == ANY else _as_key(key_shape, self.converter(key_shape)),
            self.converter(item_shape),
            keeps_strings=key_shape in (ANY, shape_of(str)),
            finish=None if shape.cls is dict else shape.cls,
        )

    def _union(self, shape: Shape) -> Converter:
        members = {member: self.converter(member) for member in shape.args}
        names = {
            members[each]: naming_of(each.cls).class_name for each in members if each.form is Form.RECORD
        }
        records = {name: member for member, name in names.items()}
        takers = {kind: [members[each] for each in members if _takes(each, kind)] for kind in (list, dict)}
        has_literals = any(each.form is Form.LITERAL for each in members)
        by_class: dict[type, Converter] = {}

        def natural(value: Any) -> Converter | None:
            if not (member := by_class.get(type(value))) and (found := member_for(shape, value)):
                member = members[found]
                if not has_literals:  # Only they look at more than the class.
                    by_class[type(value)] = member
            return member

        def load(value: Any, depth: int) -> Any:
            if type(value) is dict and isinstance(name := value.get(CLASS_KEY), str):
                if name in records:
                    return records[name].load(value, depth)
                for base in getattr(declared_class(name), "__mro__", ()):
                    if record := records.get(naming_of(base).class_name):
                        return record.load(value, depth)
            # Only one member may go into a list or an object: trying several would multiply at each level.
            if nested := takers.get(type(value)):
                if len(nested) == 1:
                    return nested[0].load(value, depth)
                raise Mismatch(f"cannot tell which member of {shape} came: an object needs {CLASS_KEY!r}")
            for member in (natural(value), *members.values()):
                try:
                    if member:
                        return member.load(value, depth)
                except (Mismatch, ValueError):
                    continue
            raise unexpected(str(shape), value)

        def dump(value: Any, depth: int) -> Any:
            if not (member := natural(value)):
                raise unexpected(str(shape), value)
            dumped = member.dump(value, depth)
            if member in names:
                return {CLASS_KEY: names[member]} | dumped
            if type(dumped) in takers:
                is_clear = len(takers[type(dumped)]) == 1
            else:
                is_clear = dumped is value or load(parse(orjson.dumps(dumped), exact=True), depth) == value
            if not is_clear:
                meant = member_for(shape, value)
                raise Mismatch(f"in JSON, this {meant} would arrive as another member of {shape}")
            return dumped

        return Custom(dump, load)

    def _record(self, shape: Shape) -> Converter:
        record, check = record_of(shape), instance_check(shape.cls.__name__, dict)
        declared = {member.wire_name for member in record.members}
        subclasses: dict[type, tuple[Converter, dict[str, str]]] = {}
        self.has_decimals |= bool(shape.cls.__subclasses__())  # One of them may come, and have a Decimal.

        def dump_other(value: Any, depth: int) -> Any:
            if type(value) is shape.cls:
                dumped, kept = fields.dump_declared(value, depth), undeclared_of(value)
                return dumped | _UNTYPED.dump(kept.fields, depth) if kept else dumped
            if type(value) not in subclasses:
                if not (subclass := subclass_shape(shape, value)):
                    raise unexpected(shape.cls.__name__, value)
                is_base = issubclass(shape.cls, subclass.cls)
                tag = {} if is_base else {CLASS_KEY: naming_of(subclass.cls).class_name}
                subclasses[type(value)] = compile_shape(subclass)[0], tag
            converter, tag = subclasses[type(value)]
            dumped = converter.dump(value, depth)
            return tag | dumped if tag else dumped

        def load_other(value: Any, depth: int) -> Any:
            undeclared = {name: item for name, item in check(value).items() if name not in declared}
            class_name = undeclared.get(CLASS_KEY)
            if class_name == record.class_name:
                del undeclared[CLASS_KEY]
            elif isinstance(class_name, str) and (cls := declared_class(class_name)):
                if not issubclass(cls, shape.cls):
                    raise Mismatch(f"expected {shape.cls.__name__}, got {cls.__name__}")
                return _converter_of(cls).load(value, depth)
            if not value.keys() >= declared:
                missing_members(record, value)  # Raises unless defaults may stand in for them.
            instance = fields.load_declared(value, depth)
            if undeclared:
                keep_undeclared(instance, java.Object(record.class_name, _UNTYPED.load(undeclared, depth)))
            return instance

        fields = Fields(shape.cls, record, Custom(dump_other, load_other))
        self._unfinished.append((fields, record))
        return fields


def _as_key(shape: Shape, converter: Converter) -> Converter:
    """A key that is not a string is its own JSON text."""
    is_integer = shape.form is Form.SCALAR and shape.cls in INTEGER_BITS

    def load(name: str, depth: int) -> Any:
        if is_integer:
            return converter.load(parse(name.encode()), depth)
        with suppress(Mismatch, ValueError):
            return converter.load(name, depth)
        return converter.load(parse(name.encode(), exact=True), depth)

    def dump(value: Any, depth: int) -> str:
        name = converter.dump(value, depth)
        if is_integer and type(value) is int:
            return str(name)
        name = _string_key(name, depth) if isinstance(name, str) else orjson.dumps(name).decode()
        if type(value) is not str and load(name, depth) != value:
            raise Mismatch("the key would not arrive equal: JSON's keys are strings")
        return name

    return Custom(dump, load)


def _takes(member: Shape, kind: type) -> bool:
    """Whether a JSON array (`list`) or object (`dict`) could be this member of a union."""
    if member.form is Form.REGISTERED:
        return _takes(member.args[0], kind) if member.args else kind is dict
    if kind is dict:
        return member.form in (Form.MAP, Form.RECORD)
    return member.form in (Form.COLLECTION, Form.TUPLE, Form.ARRAY, Form.NDARRAY)


def _enum(shape: Shape) -> Converter:
    renamed = naming_of(shape.cls).renamed
    members = {renamed.get(name, name): member for name, member in shape.cls.__members__.items()}
    names = {name: renamed.get(name) or name for name in shape.cls.__members__}

    def dump(value: Any) -> str:
        if type(value) is not shape.cls or value._name_ not in names:
            raise unexpected(f"a member of {shape}", value)
        return names[value._name_]

    def load(name: Any) -> Any:
        if not isinstance(name, str) or name not in members:
            raise unexpected(f"a member of {shape}", name)
        return members[name]

    return Scalar(shape.cls, dump, load)
