"""Java types as people write them, such as `Map<Long, demo.Item[]>`, and the shapes of their values."""

import re
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from bolt import java
from bolt._sofarpc.signatures import as_signature
from bolt.java._declarations import declared_class
from bolt.java._shapes import ANY, Form, Shape, shape_of

_PRIMITIVES: list[Any] = [bool, java.Byte, java.Char, java.Short, java.Int, int, java.Float, float]
_CLASSES: list[Any] = [
    *(java.SqlDate, java.SqlTime, java.Timestamp, java.Date, java.Calendar, java.Instant, java.LocalDateTime),
    *(
        java.OffsetDateTime,
        java.ZonedDateTime,
        date,
        time,
        timedelta,
        java.BigInteger,
        Decimal,
        UUID,
        str,
        bytes,
    ),
    *(list, set, dict, object),
]
_ANNOTATIONS: dict[str, Any] = {
    **{java.signature_for(each): each for each in _PRIMITIVES},
    **{java.signature_for(each | None): each | None for each in _PRIMITIVES + _CLASSES},
    "java.time.OffsetTime": time | None,
    "java.util.GregorianCalendar": java.Calendar | None,
    "java.lang.CharSequence": str | None,
    **dict.fromkeys(("java.lang.Number", "java.lang.Comparable", "java.io.Serializable"), Any),
}
_FULL_NAMES = {name.rpartition(".")[2]: name for name in (*_ANNOTATIONS, "java.util.Collection")}
_PRIMITIVE_ARRAYS = {as_signature([f"{name}[]"])[0]: name for name in map(java.signature_for, _PRIMITIVES)}
_CONTAINER = re.compile(
    r"java\.(?:util|lang)\.[\w.]*?(?:(List|Collection|Iterable|Queue|Deque|Vector)|(Set)|(Map|Hashtable))"
)
_TYPE = re.compile(r"([\w$.]+)(?:<(.*)>)?")


class JavaType(NamedTuple):
    name: str
    """As `Class.getName()` gives it."""
    shape: Shape
    """For a class that nothing declares, that of an object with the name as its detail."""

    @property
    def annotation(self) -> Any:
        """For the serializer. What the name leaves open, the value's own types decide."""
        is_container = _CONTAINER.fullmatch(self.name)
        return Any if is_container else _annotation(self.name) or Any


def parse_types(text: str) -> list[JavaType]:
    """Types with commas between them."""
    types, depth, start = [], 0, 0
    for index, character in enumerate(text):
        depth += (character == "<") - (character == ">")
        if character == "," and depth == 0:
            types.append(parse_type(text[start:index]))
            start = index + 1
    return [*types, parse_type(text[start:])] if text.strip() else []


def parse_type(text: str) -> JavaType:
    text = re.sub(
        r"^\?(\s+(extends|super)\s)?", lambda wildcard: "" if wildcard[1] else "Object", text.strip()
    )
    text = re.sub(r"\s*([<>,\[\]])\s*", r"\1", text.strip())
    if element := _element_of(text):
        name, shape = parse_type(element)
        (name,) = as_signature([f"{name}[]"])
        return JavaType(
            name, shape_of(bytes | None) if name == "[B" else _nullable(Form.ARRAY, java.Array, shape)
        )
    if not (match := _TYPE.fullmatch(text)):
        raise ValueError(f"{text!r} is not a Java type, such as int, String[] or List<com.shop.Item>")
    name = _FULL_NAMES.get(match[1], match[1])
    arguments = [each.shape for each in parse_types(match[2] or "")]
    if container := _CONTAINER.fullmatch(name):
        if container[3]:
            return JavaType(name, _nullable(Form.MAP, dict, *[*arguments, ANY, ANY][:2]))
        return JavaType(name, _nullable(Form.COLLECTION, set if container[2] else list, [*arguments, ANY][0]))
    annotation = _annotation(name)
    return JavaType(
        name, shape_of(annotation) if annotation else Shape(Form.OBJECT, java.Object, detail=name)
    )


def source_name(name: str) -> str:
    """`String[]` for `[Ljava.lang.String;`. `parse_type` reads it back."""
    if element := _element_of(name):
        return f"{source_name(element)}[]"
    simple = name.rpartition(".")[2]
    return simple if _FULL_NAMES.get(simple) == name else name


def _annotation(name: str) -> Any:
    declared = declared_class(name)
    return declared | None if declared else _ANNOTATIONS.get(name)


def _element_of(array: str) -> str | None:
    """Also takes the JVM's own spelling, which error messages show."""
    if array.endswith("[]"):
        return array[:-2]
    if array.startswith("[["):
        return array[1:]
    return array[2:-1] if array.startswith("[L") and array.endswith(";") else _PRIMITIVE_ARRAYS.get(array)


def _nullable(form: Form, cls: type, *items: Shape) -> Shape:
    return Shape(Form.OPTIONAL, cls, (Shape(form, cls, items),))
