"""Java signatures that users spell out."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, cast

from bolt import java

_PRIMITIVE_LETTERS = dict(
    zip(("boolean", "byte", "char", "short", "int", "long", "float", "double"), "ZBCSIJFD", strict=True)
)
_JAVA_LANG = {
    "Boolean",
    "Byte",
    "Character",
    "Short",
    "Integer",
    "Long",
    "Float",
    "Double",
    "String",
    "Object",
}
_JAVA_UTIL = {"Collection", "Date", "List", "Map", "Set", "UUID"}
_PACKAGES = dict.fromkeys(_JAVA_LANG, "java.lang.") | dict.fromkeys(_JAVA_UTIL, "java.util.")

_PLAIN: list[Any] = [int, float, str, datetime, list[int], list[float]]
_OPEN_TO_NARROWING = [Any, *_PLAIN, *(each | None for each in _PLAIN)]


def as_signature(classes: Sequence[str]) -> tuple[str, ...]:
    """Also takes classes as Java source spells them: `String`, `int[]`, `List<Long>`."""
    if isinstance(classes, str) or not all(isinstance(each, str) for each in classes):
        raise TypeError(f'A signature is a list of Java class names, such as ["int"], not {classes!r}')
    return tuple(map(_binary_name, classes))


def narrowed(annotation: Any, class_name: str) -> Any:
    """The annotation under which to write an argument, as Java narrows one to its parameter unchecked."""
    if annotation not in _OPEN_TO_NARROWING:
        return annotation
    return _annotations_by_class().get(class_name, annotation)


@cache
def _annotations_by_class() -> dict[str, Any]:
    primitives: list[Any] = [bool, java.Byte, java.Char, java.Short, java.Int, int, java.Float, float]
    arrays = [cast(Any, java.Array)[each] for each in primitives if each not in (java.Byte, java.Char)]
    times = [java.Date, java.Instant, java.Timestamp, java.OffsetDateTime, date]
    objects = [each | None for each in [*primitives, *arrays, *times, java.BigInteger, Decimal]]
    return {java.signature_for(each): each for each in primitives + objects}


def _binary_name(source: str) -> str:
    name = "".join(source.split()).replace("...", "[]")
    name = name.partition("<")[0] + name.rpartition(">")[2] if "<" in name else name
    if not name.endswith("[]"):
        return _PACKAGES.get(name, "") + name
    element = _binary_name(name[:-2])
    return "[" + (element if element.startswith("[") else _PRIMITIVE_LETTERS.get(element, f"L{element};"))
