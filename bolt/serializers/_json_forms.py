"""Converts values, by their shapes, to and from the dicts and lists that orjson takes."""

from collections import abc, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from itertools import repeat
from typing import Any

import orjson

from bolt import java
from bolt.errors import SerializationError
from bolt.java._budget import Budget
from bolt.java._declarations import conversions, declared_class, is_record, naming_of, new_cache
from bolt.java._mismatch import Mismatch, in_item, instance_check, unexpected
from bolt.java._records import (
    BY_CONSTRUCTOR,
    UNDECLARED,
    allows_extra,
    assemble,
    keep_undeclared,
    missing_members,
    record_of,
    subclass_shape,
    undeclared_of,
)
from bolt.java._shapes import ANY, Form, Shape, element_of, literal_check, member_for, shape_of
from bolt.serializers._json_scalars import Convert, dump_float, dump_integer, parse, scalar_converters
from bolt.serializers._json_walks import Converter, Scalar, below, dump_fields, load_fields, walk_items

# Takes a value and the levels of nesting that are left.
Walk = Callable[[Any, int], Any]

# Names the class of an object where its annotation does not, as Jackson's JsonTypeInfo.Id.CLASS does.
_CLASS_KEY = "@class"


_compiled: dict[Shape, tuple[Converter, bool]] = new_cache()


def compile_shape(shape: Shape) -> tuple[Converter, bool]:
    """The shape's converter, and whether it may need the exact digits of numbers."""
    if not (compiled := _compiled.get(shape)):
        compiler = _Compiler()
        compiled = _compiled[shape] = compiler.converter(shape), compiler.has_decimals
    return compiled


def _flat(shape: Shape, dump: Convert, load: Convert) -> Converter:
    return Converter(Scalar(dump, shape.cls), Scalar(load, shape.cls))


def _walk_entries(key: Walk, item: Walk, entries: abc.Mapping[Any, Any], depth: int) -> dict[Any, Any]:
    depth, done = below(depth), dict[Any, Any]()
    keys = _Keys(len(entries))
    for name, value in entries.items():
        try:
            done[keys.admit(key(name, depth), done)] = item(value, depth)
        except Exception as error:
            raise in_item(error, name) from None
    return done


class _Keys:
    """Refuses keys that repeat, or whose hashes collide without end."""

    def __init__(self, count: int) -> None:
        self._budget = Budget(100 * count)
        self._hashes: dict[int, int] = {}

    def admit(self, key: Any, container: Any) -> Any:
        if type(key) is str and key not in container:
            return key
        return self._budget.admit(key, container, self._hashes, untyped=False)


def _string_key(key: Any, _: int) -> str:
    if not isinstance(key, str):
        raise unexpected("a str key, or an annotation such as dict[int, str]", key)
    return str.__str__(key)


def _dump_any(value: Any, depth: int) -> Any:
    """With no annotation, only what JSON itself has can arrive equal."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return dump_integer(value)
    if isinstance(value, float):
        return dump_float(value)
    if isinstance(value, list):
        return walk_items(repeat(_dump_any), value, depth)
    if isinstance(value, dict):
        return _walk_entries(_string_key, _dump_any, value, depth)
    if is_record(type(value)):  # Its class is annotation enough, for a reader that declares it too.
        return compile_shape(shape_of(type(value)))[0].dump(value, depth)
    raise unexpected("a value that JSON has, or an annotation that says how to read it back", value)


def _load_any(value: Any, depth: int) -> Any:
    if type(value) is list:
        return walk_items(repeat(_load_any), value, depth)
    if type(value) is dict:
        return _walk_entries(_string_key, _load_any, value, depth)
    return dump_float(value) if isinstance(value, float) else value


class _Compiler:
    def __init__(self) -> None:
        self.converters = {ANY: Converter(_dump_any, _load_any)}
        self.has_decimals = False

    def converter(self, shape: Shape) -> Converter:
        if shape not in self.converters:
            # A recursive class meets this entry while its own is being made.
            self.converters[shape] = entry = Converter(_dump_any, _load_any)
            made = self._new(shape)
            entry.dump, entry.load = made.dump, made.load
        return self.converters[shape]

    def _new(self, shape: Shape) -> Converter:
        match shape.form:
            case Form.SCALAR:
                self.has_decimals |= shape.cls is Decimal
                return _flat(shape, *scalar_converters(shape))
            case Form.OPTIONAL:
                item = self.converter(shape.args[0])
                return Converter(
                    lambda value, depth: None if value is None else item.dump(value, depth),
                    lambda value, depth: None if value is None else item.load(value, depth),
                )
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
        return Converter(
            lambda value, depth: item.dump(encode(value), depth),
            lambda value, depth: decode(item.load(value, depth)),
        )

    def _collection(self, shape: Shape) -> Converter:
        cls, parts = list if shape.form is Form.ARRAY else shape.cls, list(map(self.converter, shape.args))
        is_set = cls in (set, frozenset)
        written = instance_check(str(shape), abc.Set if is_set else (list, tuple, deque))
        read = instance_check(str(shape), list)

        def converters(items: Any) -> Iterable[Converter]:
            if shape.form is not Form.TUPLE:
                return repeat(parts[0])
            if len(items) != len(parts):
                raise Mismatch(f"expected {shape}, got {len(items)} items")
            return parts

        def dump(value: Any, depth: int) -> Any:
            return walk_items((part.dump for part in converters(written(value))), value, depth)

        def load(value: Any, depth: int) -> Any:
            items = walk_items((part.load for part in converters(read(value))), value, depth)
            if not is_set:
                return getattr(cls, "_make", cls)(items)
            keys, members = _Keys(len(items)), set[Any]()
            for item in items:
                members.add(keys.admit(item, members))
            return cls(members)

        return Converter(dump, load)

    def _ndarray(self, shape: Shape) -> Converter:
        import numpy as np

        item, check = (
            self.converter(shape_of(int) if shape.detail == "uint8" else element_of(shape.detail)),
            instance_check(str(shape), np.ndarray),
        )

        def walk(leaf: Walk) -> Walk:
            def nested(value: Any, depth: int) -> Any:
                return walk_items(repeat(nested), value, depth) if type(value) is list else leaf(value, depth)

            return nested

        dump, load = walk(item.dump), walk(item.load)
        return Converter(
            lambda value, depth: dump(check(value).tolist(), depth),
            lambda value, depth: np.array(load(value, depth), shape.detail),
        )

    def _map(self, shape: Shape) -> Converter:
        key, item = map(self.converter, shape.args)
        written, read = instance_check(str(shape), abc.Mapping), instance_check(str(shape), dict)

        def load_key(name: str, depth: int) -> Any:
            with suppress(Mismatch, ValueError):
                return key.load(name, depth)
            return key.load(parse(name.encode(), exact=True), depth)

        def dump_key(value: Any, depth: int) -> str:
            name = key.dump(value, depth)
            name = _string_key(name, depth) if isinstance(name, str) else orjson.dumps(name).decode()
            if type(value) is not str and load_key(name, depth) != value:
                raise Mismatch("the key would not arrive equal: JSON's keys are strings")
            return name

        return Converter(
            lambda value, depth: _walk_entries(
                _string_key if shape.args[0] == ANY else dump_key, item.dump, written(value), depth
            ),
            lambda value, depth: shape.cls(_walk_entries(load_key, item.load, read(value), depth)),
        )

    def _union(self, shape: Shape) -> Converter:
        members = {member: self.converter(member) for member in shape.args}
        records = {
            naming_of(member.cls).class_name: member for member in members if member.form is Form.RECORD
        }

        def load(value: Any, depth: int) -> Any:
            if type(value) is dict and isinstance(name := value.get(_CLASS_KEY), str):
                bases = getattr(declared_class(name), "__mro__", ())
                for base in (name, *(naming_of(base).class_name for base in bases)):
                    if base in records:
                        return members[records[base]].load(value, depth)
            # Only one member may go into a list or an object: trying several would multiply at each level.
            nested = [member for member in members if _takes(member, value)]
            if len(nested) == 1:
                return members[nested[0]].load(value, depth)
            if nested:
                raise Mismatch(f"cannot tell which member of {shape} came: an object needs {_CLASS_KEY!r}")
            for member in (member_for(shape, value), *members):
                with suppress(Mismatch, ValueError):
                    if member:
                        return members[member].load(value, depth)
            raise unexpected(str(shape), value)

        def dump(value: Any, depth: int) -> Any:
            if not (member := member_for(shape, value)):
                raise unexpected(str(shape), value)
            dumped = members[member].dump(value, depth)
            if member.form is Form.RECORD:
                return {_CLASS_KEY: naming_of(member.cls).class_name} | dumped
            if type(dumped) in (list, dict):
                is_clear = sum(_takes(other, dumped) for other in members) == 1
            else:
                is_clear = dumped is value or load(parse(orjson.dumps(dumped), exact=True), depth) == value
            if not is_clear:
                raise Mismatch(f"in JSON, this {member} would arrive as another member of {shape}")
            return dumped

        return Converter(dump, load)

    def _record(self, shape: Shape) -> Converter:
        record, check = record_of(shape), instance_check(shape.cls.__name__, dict)
        fields = {member.wire_name: (member.name, self.converter(member.shape)) for member in record.members}
        is_open = allows_extra(shape.cls)
        self.has_decimals |= bool(shape.cls.__subclasses__())  # One of them may come, and have a Decimal.

        def dump(value: Any, depth: int) -> Any:
            if type(value) is not shape.cls:
                if not (subclass := subclass_shape(shape, value)):
                    raise unexpected(shape.cls.__name__, value)
                dumped = compile_shape(subclass)[0].dump(value, depth)
                is_base = issubclass(shape.cls, subclass.cls)
                return dumped if is_base else {_CLASS_KEY: naming_of(subclass.cls).class_name} | dumped
            dumped = dump_fields(fields, value, depth)
            kept = undeclared_of(value) if is_open or hasattr(value, UNDECLARED) else None
            return dumped | _dump_any(kept.fields, depth) if kept else dumped

        def load(value: Any, depth: int) -> Any:
            if check(value).keys() == fields.keys():
                return assemble(shape.cls, record, load_fields(fields, value, depth))
            undeclared = {name: item for name, item in value.items() if name not in fields}
            class_name = undeclared.get(_CLASS_KEY)
            if class_name == record.class_name:
                del undeclared[_CLASS_KEY]
            elif isinstance(class_name, str) and (cls := declared_class(class_name)):
                if not issubclass(cls, shape.cls):
                    raise Mismatch(f"expected {shape.cls.__name__}, got {cls.__name__}")
                return compile_shape(shape_of(cls))[0].load(value, depth)
            defaults = ((member.name, member.default()) for member in missing_members(record, value))  # type: ignore[misc]
            values = {name: default for name, default in defaults if default is not BY_CONSTRUCTOR}
            instance = assemble(shape.cls, record, values | load_fields(fields, value, depth))
            if undeclared:
                keep_undeclared(instance, java.Object(record.class_name, _load_any(undeclared, depth)))
            return instance

        return Converter(dump, load)


def _takes(member: Shape, value: Any) -> bool:
    """Whether a JSON array or object could be this member of a union."""
    if member.form is Form.REGISTERED:
        return _takes(member.args[0], value) if member.args else type(value) is dict
    if type(value) is dict:
        return member.form in (Form.MAP, Form.RECORD)
    return type(value) is list and member.form in (Form.COLLECTION, Form.TUPLE, Form.ARRAY, Form.NDARRAY)


def _enum(shape: Shape) -> Converter:
    renamed = naming_of(shape.cls).renamed
    members = {renamed.get(name, name): member for name, member in shape.cls.__members__.items()}

    def dump(value: Any) -> str:
        if type(value) is not shape.cls or value.name not in shape.cls.__members__:
            raise unexpected(f"a member of {shape}", value)
        return renamed.get(value.name) or str(value.name)

    def load(name: Any) -> Any:
        if not isinstance(name, str) or name not in members:
            raise unexpected(f"a member of {shape}", name)
        return members[name]

    return _flat(shape, dump, load)
