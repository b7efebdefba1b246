"""SOFARPC's consistent-hash ring, so that Python and Java consumers send a key to the same provider."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Context, Decimal
from enum import Enum
from functools import lru_cache
from hashlib import md5
from struct import Struct
from uuid import UUID

from bolt import java
from bolt.discovery.address import Address
from bolt.java._declarations import naming_of

_DIGESTS_PER_SERVER = 32
_RING_SIZE = 2**32

_four_points = Struct("<4I").unpack
_first_point = Struct("<I").unpack_from


def position(text: str) -> int:
    """Where a key's text falls on the ring."""
    # Java also writes "?" for a lone surrogate.
    point: int = _first_point(md5(text.encode("utf-8", "replace"), usedforsecurity=False).digest())[0]
    return point


def build(addresses: Sequence[Address]) -> tuple[list[int], list[int]]:
    """Returns the sorted points and their owners: a key goes to `owners[bisect_left(points, position)]`.

    An owner is an index into `addresses`. The later address wins a point that two share, as in Java.
    """
    owner_of = {point: index for index, address in enumerate(addresses) for point in _points(address)}
    points = sorted(owner_of)
    return points, [owner_of[point] for point in (*points, points[0])]


def find_owner(addresses: Sequence[Address], key_position: int) -> int:
    """The owner that `build` would give one key, without the cost of building."""

    def distance(index: int) -> int:
        points = _points(addresses[index])
        return (points[bisect_left(points, key_position) % len(points)] - key_position) % _RING_SIZE

    return min(reversed(range(len(addresses))), key=distance)


def _points(address: Address) -> Sequence[int]:
    return _points_of(address.path or f"{address.host}{address.port}")


@lru_cache(maxsize=4096)
def _points_of(name: str) -> Sequence[int]:
    digests = (md5(f"{name}{i}".encode(), usedforsecurity=False).digest() for i in range(_DIGESTS_PER_SERVER))
    return array("I", sorted(point for digest in digests for point in _four_points(digest)))


def java_text(key: object) -> str:
    """What `toString()` gives for the Java value that `key` travels as."""
    if type(key) is int:
        return str(key)
    match key:
        case Enum():
            return naming_of(type(key)).renamed.get(key.name, key.name)
        case str():
            return str.__str__(key)
        case bool():
            return "true" if key else "false"
        case int():
            return int.__repr__(key)
        case float():
            return _floating_text(key)
        case Decimal():
            # BigDecimal follows the same standard, but has no negative zero.
            return Context(capitals=1).to_sci_string(key if key else key.copy_abs())
        case UUID():
            return str(key)
    raise TypeError(
        f"The consistent_hash balancer cannot hash a key of type {type(key).__name__}, which has no text that"
        " is the same in every process. The key is the call's first argument unless you give one: use"
        " with_options(hash_key=...) with a str, int, bool, float, Decimal, UUID or enum."
    )


def _floating_text(value: float) -> str:
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    shortest = float.__repr__(_shortest_as_float32(value) if type(value) is java.Float else value)
    if value == 0 or 1e-3 <= abs(float(shortest)) < 1e7:
        return shortest
    exact = Decimal(shortest)
    digits = "".join(map(str, exact.as_tuple().digits)).rstrip("0")
    return f"{'-' if value < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{exact.adjusted()}"


def _shortest_as_float32(value: float) -> float:
    """The number with the fewest digits that rounds to the same 32 bits. Java prints at least two."""
    narrow = array("f", [value])
    candidates = (float(f"{narrow[0]:.{digits}g}") for digits in range(2, 10))
    return next(each for each in candidates if array("f", [each]) == narrow)
