"""What the targets share."""

import json
from array import array
from pathlib import Path

import numpy as np

from bolt import java
from bolt.java._undeclared import Undeclared

VECTORS = Path(__file__).parent.parent / "tests" / "vectors"


def vectors(name):
    return map(json.loads, (VECTORS / f"{name}-vectors.jsonl").read_text(encoding="utf-8").splitlines())


def exact(data):
    """A copy with nothing after it. The NUL that ends a `bytes` would hide a read of one byte too many."""
    return array("B", data)[:]


def pick(choices, byte):
    return choices[byte % len(choices)]


def assert_same(first, second):
    """Like ==, but it also compares types, and copes with cycles, shared parts and NaN."""
    pairs, seen = [(first, second)], {}
    while pairs:
        left, right = pairs.pop()
        if (id(left), id(right)) in seen:
            continue
        seen[id(left), id(right)] = left, right  # Kept alive, so that no id is used again.
        assert type(left) is type(right), f"{type(left)} became {type(right)}"
        if (parts := _parts(left)) is not None:
            pairs += zip(parts, _parts(right), strict=True)
        else:
            assert left == right or (left != left and right != right), f"{left!r} became {right!r}"


def _parts(value):
    match value:
        case java.Object():
            return value.class_name, value.fields
        case Undeclared():
            return value.class_name, value.fields, value.names
        case java.Key():
            return (value.value,)
        case java.Throwable():
            return value.class_name, value.message, value.fields, value.frames, value.cause
        case BaseException():
            return str(value), vars(value)
        case np.ndarray():
            return value.dtype.str, value.shape, value.tolist()
        case set() | frozenset():  # Only plain members can be paired up without an order.
            plain = sorted(
                (type(each).__name__, each) for each in value if isinstance(each, str | bytes | int)
            )
            return len(value), plain
        case dict():
            return [*value, *value.values()]
        case list() | tuple():
            return value
    is_record = hasattr(value, "__dataclass_fields__") or hasattr(value, "__pydantic_fields__")
    if is_record and hasattr(value, "__dict__"):
        return [part for name in sorted(vars(value)) for part in (name, vars(value)[name])]
    return None
