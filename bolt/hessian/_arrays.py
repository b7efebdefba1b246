"""The plans of Java's arrays, as lists and as numpy arrays. numpy is imported by whoever brings one."""

import sys
from array import array
from functools import cache
from typing import Any

from bolt import java
from bolt.hessian import _scalars
from bolt.hessian._plan import Kind, Plan, Planned
from bolt.java._mismatch import Mismatch, instance_check, unexpected
from bolt.java._names import array_type
from bolt.java._shapes import Shape, element_of

# The dtype and the `struct` code of each primitive array.
_PRIMITIVES = {
    "[boolean": ("bool", "?"),
    "[short": ("int16", "h"),
    "[int": ("int32", "i"),
    "[long": ("int64", "q"),
    "[float": ("float32", "f"),
    "[double": ("float64", "d"),
}
_BYTES = _scalars.primitive(bytes)


def array_plan(shape: Shape, type_name: str, item: Plan) -> Plan:
    """`java.Array[T]`: decodes to a list, and encodes a list, a tuple or a numpy array."""
    expected = str(shape)
    check = instance_check(expected, (list, tuple))
    if type_name == "[byte":

        def pack(items: Any) -> Any:
            if isinstance(items, bytes | bytearray):
                return items
            return array(
                "b", map(item.adopt, items.tolist() if _is_ndarray(items) else check(items))
            ).tobytes()

        return _scalars.converted(expected, _BYTES, pack, lambda data: array("b", data).tolist())
    if type_name == "[char":

        def join(items: Any) -> str:
            return items if isinstance(items, str) else "".join(map(item.encode, check(items)))

        return _scalars.converted(expected, _scalars.primitive(str), join, list)
    plan = Plan(Kind.COLLECTION, expected, cls=list, accepts=(list, tuple), item=item, type_name=type_name)

    def select(value: Any) -> Planned | None:
        if not _is_ndarray(value) or not value.ndim:
            return None
        if type_name in _PRIMITIVES and value.ndim == 1:
            return _flat(_cast(value, _PRIMITIVES[type_name][0]))
        return Planned(list(value), plan)

    plan.select = select
    return plan


def ndarray_plan(shape: Shape) -> Plan:
    """A numpy array, of the dtype that the annotation names or else of the one that comes."""
    import numpy as np

    expected, dtype = str(shape), shape.detail

    def encode(value: Any) -> Any:
        if not isinstance(value, np.ndarray) or not value.ndim or hasattr(value, "mask"):
            raise unexpected("a numpy array of one or more dimensions, with no mask", value)
        if 0 in value.shape[:-1]:
            raise Mismatch(f"Java's arrays cannot keep the shape {value.shape}")
        return _nested(_cast(np.asarray(value), dtype or value.dtype.name))

    def allocate(type_name: str | None, length: int) -> tuple[Any, Any]:
        if type_name not in _PRIMITIVES or length < 0:
            return None, rows if type_name and type_name.startswith("[[") else items
        exact, code = _PRIMITIVES[type_name]
        return np.empty(length, exact), ord(code)

    def decode(value: Any) -> Any:
        if isinstance(value, bytes):
            return decode(np.frombuffer(value, "uint8" if dtype == "uint8" else "int8").copy())
        if not isinstance(value, np.ndarray):
            raise unexpected(expected, value)
        return _cast(value, dtype) if dtype else value

    def from_items(values: list[Any]) -> Any:
        for value in values:
            if not isinstance(value, int | float):
                raise unexpected("a number", value)
        numbers = np.array(values, None if values else dtype)
        if numbers.dtype == object or any(
            a != b and a == a for a, b in zip(values, numbers.tolist(), strict=True)
        ):
            raise Mismatch("no dtype holds all the items exactly")
        return decode(numbers)

    def listed(item: Plan, convert: Any) -> Plan:
        return Plan(
            Kind.CONVERTED,
            expected,
            item=Plan(Kind.COLLECTION, expected, cls=list, item=item),
            decode=convert,
        )

    plan = Plan(Kind.NUMBERS, expected, allocate=allocate, decode=decode, adopt=decode, select=encode)
    rows = listed(plan, lambda arrays: np.stack(arrays) if arrays else np.empty((0, 0), dtype))
    items = listed(_scalars.UNTYPED, from_items)
    return plan


def _is_ndarray(value: Any) -> bool:
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


def _cast(value: Any, dtype: str) -> Any:
    """Converts an array only if every item survives; float32 is a declared narrower type, and may round."""
    import numpy as np

    if value.dtype == dtype:
        return value
    if value.dtype.kind in {"b": "b", "f": "iuf"}.get(np.dtype(dtype).kind, "iu") or not value.size:
        with np.errstate(all="ignore"):
            cast = value.astype(dtype)
            if dtype == "float32" and value.dtype.kind == "f":
                survives = np.isinf(cast) == np.isinf(value)
            else:
                survives = ((cast.astype(value.dtype) == value) & ((cast < 0) == (value < 0))) | (
                    value != value
                )
        if survives.all():
            return cast
    raise Mismatch(f"expected items that fit {dtype}, got an array of {value.dtype}")


def _nested(value: Any) -> Any:
    if value.ndim == 1:
        return _flat(value)
    return java.TypedList(map(_nested, value), "[" * (value.ndim - 1) + _type_name(value.dtype.name))


def _flat(value: Any) -> Planned:
    import numpy as np

    type_name = _type_name(value.dtype.name)
    if type_name == "[byte":
        return Planned(value.tobytes(), _BYTES)
    return Planned(np.ascontiguousarray(value, _PRIMITIVES[type_name][0]), _numbers_plan(type_name))


def _type_name(dtype: str) -> str:
    return array_type(element_of(dtype))


@cache
def _numbers_plan(type_name: str) -> Plan:
    return Plan(Kind.NUMBERS, type_name, type_name=type_name, code=ord(_PRIMITIVES[type_name][1]))
