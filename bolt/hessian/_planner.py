"""Compiles shapes into plans."""

import os
import threading
from collections import abc, deque
from contextlib import suppress
from enum import Enum
from typing import Any

from bolt.errors import SerializationError
from bolt.hessian import _arrays, _scalars, _throwables
from bolt.hessian._input import Family
from bolt.hessian._plan import Definition, Field, Kind, Plan, Planned
from bolt.java import Byte, Float, Object, Short, Throwable
from bolt.java._declarations import conversions, is_named, naming_of, new_cache
from bolt.java._mismatch import Mismatch, instance_check, root_of, unexpected
from bolt.java._names import array_type
from bolt.java._records import Record, allows_extra, keep_undeclared, record_of, subclass_shape, undeclared_of
from bolt.java._shapes import (
    Form,
    Shape,
    declared_exception,
    literal_check,
    member_for,
    shape_of,
    shape_of_instances,
)

# Java never writes these interfaces as a type, and reads them as ArrayList and HashSet.
TUPLE_TYPE = "java.util.Collection"
FROZENSET_TYPE = "java.util.Set"

UNTYPED = _scalars.UNTYPED

_COLLECTIONS: dict[type, tuple[str | None, Any]] = {
    list: (None, (list, tuple)),
    tuple: (TUPLE_TYPE, (list, tuple)),
    deque: ("java.util.LinkedList", (list, tuple, deque)),
    set: ("java.util.HashSet", abc.Set),
    frozenset: (FROZENSET_TYPE, abc.Set),
}

_plans: dict[Shape, Plan] = new_cache()
_plans_of_instances: dict[type, Plan] = new_cache()
_lock = threading.RLock()
# Or a child could inherit it held by a thread that did not come along.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def plan_for(annotation: Any) -> Plan:
    """The cached plan of an annotation. Raises SerializationError if it has no Java type."""
    return plan_of(shape_of(annotation))


def plan_of(shape: Shape) -> Plan:
    if plan := _plans.get(shape):
        return plan
    with _lock:
        # Plans of recursive classes are incomplete for a while, so all are published together.
        planner = _Planner()
        plan = planner.plan(shape)
        while planner.unfinished:
            planner.finish(*planner.unfinished.pop())
        _plans.update(planner.drafts)
    return plan


def plan_of_instances(cls: type) -> Plan:
    """The plan for writing values of a class that come with no annotation."""
    if not (plan := _plans_of_instances.get(cls)):
        shape = shape_of_instances(cls)
        plan = _plans_of_instances[cls] = _any_integer() if shape.cls is int else plan_of(shape)
    return plan


def _any_integer() -> Plan:
    from bolt.hessian import _jdk

    return _jdk.ANY_INTEGER


def _scalar(shape: Shape, *, boxed: bool) -> Plan:
    if shape.cls in _scalars.PRIMITIVES and not (boxed and shape.cls in (Byte, Short, Float)):
        return _scalars.primitive(shape.cls)
    from bolt.hessian import _jdk

    return _jdk.plan(shape)


class _Planner:
    def __init__(self) -> None:
        self.drafts: dict[Shape, Plan] = {}
        # Classes wait here for their fields, as a long chain of them would overflow the stack.
        self.unfinished: list[tuple[Shape, Plan]] = []

    def plan(self, shape: Shape) -> Plan:
        return _plans.get(shape) or self.drafts.get(shape) or self.drafts.setdefault(shape, self._new(shape))

    def finish(self, shape: Shape, plan: Plan) -> None:
        # To Java, a field whose type is a type variable is an Object.
        def is_variable(field: Shape) -> bool:
            return field in shape.args or (field.form is Form.OPTIONAL and field.args[0] in shape.args)

        plan.fields = tuple(
            Field(name, self.plan(field) if is_variable(field) else self._slot(field), default=default)
            for name, _, field, default in plan.record.members
        )

    def _new(self, shape: Shape) -> Plan:
        cls, expected = shape.cls, str(shape)
        match shape.form:
            case Form.SCALAR:
                return _scalar(shape, boxed=True)
            case Form.OPTIONAL:
                item = self.plan(shape.args[0])
                return Plan(Kind.OPTIONAL, expected, item=item, root=item.root)
            case Form.UNION:
                return self._union(shape)
            case Form.LITERAL:
                check = literal_check(shape)
                return _scalars.converted(expected, self.plan(shape.args[0]), check, check)
            case Form.COLLECTION | Form.TUPLE:
                return self._collection(shape)
            case Form.ARRAY:
                return _arrays.array_plan(shape, array_type(shape.args[0]), self._slot(shape.args[0]))
            case Form.NDARRAY:
                return _arrays.ndarray_plan(shape)
            case Form.MAP:
                key, item = map(self.plan, shape.args)
                java_class = None if cls is dict else "java.util.LinkedHashMap"
                return Plan(
                    Kind.MAP, expected, cls=cls, accepts=abc.Mapping, key=key, item=item, type_name=java_class
                )
            case Form.ENUM:
                return _enum(cls)
            case Form.RECORD:
                return self._record(shape)
            case Form.EXCEPTION:
                return self._exception(shape)
            case Form.REGISTERED:
                return self._registered(shape)
            case Form.OBJECT:
                return _scalars.choice(expected, Object, lambda value: Object(value.class_name, value.fields))
            case Form.MESSAGE:
                raise SerializationError(f"{expected} is a protobuf message: use serializer='protobuf'")
        return UNTYPED

    def _slot(self, shape: Shape) -> Plan:
        """The plan of a field or array element, whose type Java knows: narrow numbers need no wrapper."""
        if shape.form is Form.OPTIONAL:
            return Plan(Kind.OPTIONAL, str(shape), item=self._slot(shape.args[0]))
        return _scalar(shape, boxed=False) if shape.form is Form.SCALAR else self.plan(shape)

    def _collection(self, shape: Shape) -> Plan:
        is_tuple = shape.form is Form.TUPLE
        type_name, accepts = _COLLECTIONS[tuple if is_tuple else shape.cls]
        plan = Plan(Kind.COLLECTION, str(shape), cls=shape.cls, accepts=accepts, type_name=type_name)
        if is_tuple:
            plan.items = tuple(map(self.plan, shape.args))
            plan.decode = getattr(shape.cls, "_make", None)
        else:
            plan.item = self.plan(shape.args[0])
        return plan

    def _union(self, shape: Shape) -> Plan:
        plans = {member: self.plan(member) for member in shape.args}
        members: dict[Any, Plan] = {}
        ambiguous = SerializationError(f"the members of {shape} cannot be told apart on the wire")
        for plan in plans.values():
            mark = _mark(plan)
            if mark is not None and members.setdefault(mark, plan) is not plan:
                raise ambiguous
        wire_classes = [_wire_class(member) for member in shape.args]
        if any(
            member.form is Form.REGISTERED and wire_classes.count(_wire_class(member)) > 1 for member in plans
        ):
            raise ambiguous

        def select(value: Any) -> Planned | None:
            member = member_for(shape, value)
            return member and Planned(value, plans[member])

        def adopt(value: Any) -> Any:
            for member in (member_for(shape, value), *plans):
                if member and plans[member].adopt:
                    with suppress(Mismatch):
                        return plans[member].adopt(value)
            raise unexpected(str(shape), value)

        return Plan(Kind.CHOICE, str(shape), members=members, select=select, adopt=adopt)

    def _object(self, kind: Kind, shape: Shape, record: Record) -> Plan:
        cls = shape.cls
        plan = Plan(kind, cls.__name__, cls=cls, record=record, is_generic=bool(shape.args))
        plan.root = root_of(cls)
        plan.adopt = instance_check(plan.expected, cls)
        self.unfinished.append((shape, plan))
        return plan

    def _record(self, shape: Shape) -> Plan:
        record = record_of(shape)
        plan = self._object(Kind.BUILT if record.construct else Kind.RECORD, shape, record)
        if not allows_extra(shape.cls):
            plan.definition = Definition(
                record.class_name, tuple(member.wire_name for member in record.members)
            )
        plan.keeps_undeclared = shape.cls.__dictoffset__ != 0
        plan.check = record.check

        def select(value: Any) -> Planned | None:
            subclass = subclass_shape(shape, value)
            return subclass and Planned(value, plan_of(subclass))

        def encode(value: Any) -> Object:
            undeclared = undeclared_of(value) or Object(record.class_name)
            return Object(undeclared.class_name, _throwables.planned_fields(value, plan) | undeclared.fields)

        def build(values: dict[str, Any], undeclared: dict[str, Any], class_name: str, _: None) -> Any:
            instance = record.construct(values)  # type: ignore[misc]
            if undeclared or class_name != record.class_name:
                keep_undeclared(instance, Object(class_name, undeclared))
            return instance

        plan.select, plan.encode, plan.build = select, encode, build
        return plan

    def _exception(self, shape: Shape) -> Plan:
        def travelling(error: BaseException) -> Planned:
            declared = declared_exception(type(error))
            return Planned(error, plan_for(declared) if declared else _throwables.UNDECLARED_THROWABLE)

        if not is_named(shape.cls):
            plan = _scalars.choice(str(shape), shape.cls, travelling)
            plan.adopt = instance_check(plan.expected, (shape.cls, Throwable))
            return plan
        plan = self._object(Kind.BUILT, shape, record_of(shape))
        _throwables.complete(plan, plan_for)
        return plan

    def _registered(self, shape: Shape) -> Plan:
        conversion, check = conversions[shape.cls], instance_check(str(shape), shape.cls)
        if shape.args:
            item = self.plan(shape.args[0])
            return _scalars.converted(
                str(shape), item, lambda value: conversion.encode(check(value)), conversion.decode
            )
        plan = self._object(Kind.BUILT, shape, Record(shape.detail, (), None, None))
        plan.accepts = shape.cls
        plan.encode = lambda value: Object(shape.detail, conversion.encode(value))
        plan.build = lambda _, fields, *__: conversion.decode(fields)
        return plan


def _mark(plan: Plan) -> Family | str | None:
    """What on the wire picks this member of a union. Scalars have none: they are picked by their value."""
    if plan.kind is Kind.CONVERTED:
        return _mark(plan.item)
    if plan.kind in (Kind.COLLECTION, Kind.NUMBERS):
        return Family.LIST_TAG
    if plan.kind is Kind.MAP:
        return Family.MAP_TAG
    return plan.record.class_name if plan.record else None


def _wire_class(shape: Shape) -> Any:
    if shape.form is Form.REGISTERED and shape.args:
        return _wire_class(shape.args[0])
    return getattr(shape.cls, "__supertype__", shape.cls)


def _enum(cls: type[Enum]) -> Plan:
    naming = naming_of(cls)
    members = {naming.renamed.get(name, name): member for name, member in cls.__members__.items()}

    def unknown(name: str) -> None:
        raise unexpected(f"a member of {cls.__name__}", name)

    return Plan(
        Kind.ENUM,
        cls.__name__,
        cls=cls,
        record=Record(naming.class_name, (), None, None),
        definition=Definition(naming.class_name, ("name",)),
        members=members,
        names={name: naming.renamed.get(name, name) for name in cls.__members__},
        adopt=instance_check(cls.__name__, cls),
        decode=unknown,
    )
