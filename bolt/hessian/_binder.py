"""Decides what the classes and types that are named on the wire become."""

from typing import Any

from bolt.hessian._plan import Binding, Definition, Field, Kind, Plan
from bolt.hessian._planner import FROZENSET_TYPE, TUPLE_TYPE, UNTYPED, plan_for
from bolt.hessian._scalars import primitive
from bolt.hessian._throwables import UNDECLARED_THROWABLE
from bolt.java import TypedList, TypedMap, TypedSet
from bolt.java._declarations import declared_class
from bolt.java._records import missing_members

_PLAIN = {
    f"java.util.{name}"
    for name in (
        "ArrayList",
        "List",
        "HashSet",
        "RegularEnumSet",
        "JumboEnumSet",
        "HashMap",
        "Map",
        "EnumMap",
    )
}
_SET_ENDINGS = ("Set", "SetView", "Set12", "SetN", "SetFromMap")


def typed_list(type_name: str) -> tuple[Any, type]:
    """The container to fill for a typed list that has no annotation, and the class that it ends up as."""
    if type_name == TUPLE_TYPE:
        return [], tuple
    if type_name == FROZENSET_TYPE:
        return set(), frozenset
    if type_name.endswith(_SET_ENDINGS) and not type_name.startswith("["):
        return (set(), set) if _is_plain(type_name) else (TypedSet((), type_name), TypedSet)
    return ([], list) if _is_plain(type_name) else (TypedList((), type_name), TypedList)


def typed_map(type_name: str) -> dict[Any, Any]:
    return {} if _is_plain(type_name) else TypedMap((), type_name)


def _is_plain(type_name: str) -> bool:
    # Java cannot instantiate its views and immutable collections, so their names are not worth keeping.
    is_view = type_name.startswith("com.google.common.") or (
        type_name.startswith("java.") and "$" in type_name[:100]
    )
    return is_view or type_name in _PLAIN or not type_name


def bind(definition: Definition, wanted: Plan) -> Binding:
    names = definition.field_names
    target = _target(definition, wanted)
    if target.kind in (Kind.ENUM, Kind.DECIMAL):
        if names == target.definition.field_names:
            return Binding(target, (Field(names[0], primitive(str)),))
        target = UNTYPED
    if target is UNTYPED:
        return Binding(target, tuple(Field(name, UNTYPED, is_declared=False) for name in names))
    record = target.record
    declared = {member.wire_name: field for member, field in zip(record.members, target.fields, strict=True)}
    fields = tuple(declared.get(name) or Field(name, UNTYPED, is_declared=False) for name in names)
    # Java keeps an exception's message in detailMessage.
    arrived = {*names, "message"} if definition.is_throwable else set(names)
    missing = tuple(declared[member.wire_name] for member in missing_members(record, arrived))
    has_undeclared = definition.class_name != record.class_name or not declared.keys() >= set(names)
    return Binding(target, fields, missing, has_undeclared)


def _target(definition: Definition, wanted: Plan) -> Plan:
    name = definition.class_name
    if wanted.record and wanted.record.class_name == name:
        return wanted
    if cls := declared_class(name):
        return plan_for(cls)
    from bolt.hessian._jdk import JDK

    if name in JDK:
        return JDK[name]
    # As in Java, an object of an unknown class is read as the class that is wanted.
    if wanted.record and wanted.cls and issubclass(wanted.cls, BaseException) == definition.is_throwable:
        return wanted
    return UNDECLARED_THROWABLE if definition.is_throwable else UNTYPED
