"""The shapes that Java's types stand for, where a user has spelt one out."""

import re
from collections.abc import Callable
from importlib import import_module
from types import NoneType
from typing import Any

from bolt.java._markers import Array
from bolt.java._shapes import ANY, Form, Shape, shape_of, union_of
from bolt.java._types import ARRAY, BOXED, PYTHON_CLASSES, JavaType

_SAME_AS = {
    "java.lang.CharSequence": "java.lang.String",
    "java.time.OffsetTime": "java.time.LocalTime",
    "java.util.GregorianCalendar": "java.util.Calendar",
}
_OPEN = ("java.lang.Object", "java.lang.Number", "java.lang.Comparable", "java.io.Serializable")
_CONTAINER = re.compile(
    r"java\.(?:util|lang)\.[\w.]*?(?:(List|Collection|Iterable|Queue|Deque|Vector)|(Set)|(Map|Hashtable))"
)


def scalar_for(java: JavaType) -> Any:
    """The annotation of a scalar type, which allows None unless that is a primitive. None for other types."""
    name = java.binary_name
    python = PYTHON_CLASSES.get(BOXED.get(name) or _SAME_AS.get(name, name))
    if not python or python == "builtins.NoneType":
        return None
    module, _, class_name = python.rpartition(".")
    cls = getattr(import_module(module), class_name)
    return cls if java.is_primitive else cls | None


def shape_for(java: JavaType, of_class: Callable[[str], Shape], container_detail: str | None = None) -> Shape:
    """`of_class` gives the shape of a class that is neither a scalar nor one of the JDK's containers."""
    if scalar := scalar_for(java):
        return shape_of(scalar)
    if java.name in _OPEN:
        return ANY
    args = (*(shape_for(each, of_class, container_detail) for each in java.args), ANY, ANY)
    if java.name == ARRAY:
        shape = Shape(Form.ARRAY, Array, args[:1])
    elif not (container := _CONTAINER.fullmatch(java.name)):
        shape = of_class(java.name)
    elif container[3]:
        shape = Shape(Form.MAP, dict, args[:2], container_detail)
    else:
        shape = Shape(Form.COLLECTION, set if container[2] else list, args[:1], container_detail)
    return union_of([shape, shape_of(NoneType)])
