"""Java signatures that users spell out."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, cast

from bolt import java
from bolt.java._annotations import scalar_for, shape_for
from bolt.java._declarations import Conversion
from bolt.java._shapes import ANY, ANY_CLASS, Form, Shape, converted, shape_of
from bolt.java._types import ARRAY, parse_type

_PLAIN: list[Any] = [int, float, str, datetime, list[int], list[float]]
_OPEN_TO_NARROWING = [Any, *_PLAIN, *(each | None for each in _PLAIN)]
# The types that a Python value alone would not give, or that Java would narrow it to without a check.
_NUMBERS: list[Any] = [bool, java.Byte, java.Short, java.Int, int, java.Float, float]
_NARROW = [*_NUMBERS, java.Char, java.BigInteger, Decimal, java.Date, java.Instant, java.Timestamp]
_NARROW += [java.OffsetDateTime, date]


def as_signature(classes: Sequence[str]) -> tuple[str, ...]:
    """Also takes classes as Java source spells them: `String`, `int[]`, `List<Long>`."""
    if isinstance(classes, str) or not all(isinstance(each, str) for each in classes):
        raise TypeError(f'A signature is a list of Java class names, such as ["int"], not {classes!r}')
    return tuple(parse_type(each).binary_name for each in classes)


def narrowed(annotation: Any, spelt: str) -> Any:
    """The annotation under which to write an argument for a parameter of the Java type that is `spelt`."""
    java_type = parse_type(spelt)
    if java_type.name != ARRAY and java_type.args:
        shape = shape_for(java_type, _item_of_class, ANY_CLASS)
        is_container = shape.form is Form.OPTIONAL and shape.args[0].detail == ANY_CLASS
        if is_container and _leaves_items_open(shape_of(annotation)):
            return Annotated[annotation, shape]
    if annotation not in _OPEN_TO_NARROWING:
        return annotation
    if java_type.name == ARRAY:
        element = scalar_for(java_type.args[0])
        return (
            cast(Any, java.Array)[element] | None
            if element in _NUMBERS and element is not java.Byte
            else annotation
        )
    scalar = scalar_for(java_type)
    return scalar if scalar and shape_of(scalar).cls in _NARROW else annotation


def _leaves_items_open(shape: Shape) -> bool:
    """Whether an annotation says no more about a container than Python's plain types do."""
    if shape.form is Form.OPTIONAL or (shape.cls in (list, dict) and shape.detail is None):
        return all(map(_leaves_items_open, shape.args))
    return shape == ANY or shape.cls in (int, float, str, datetime)


@lru_cache(1024)
def _item_of_class(name: str) -> Shape:
    """Inside a container, Java makes no object of a map, nor an enum of its name, so that is done here."""

    def encode(value: Any) -> Any:
        fields = {"name": value} if type(value) is str else value
        return java.Object(name, fields) if type(fields) is dict else value

    in_json = Conversion(Any, None, None)
    return ANY if name.startswith("java.") else converted(object, Conversion(Any, encode, None, in_json))
