"""Keeps reading linear.

A reference takes two bytes, but hashing, comparing or converting what it points at can take any time.
So that work is measured first, and one stream may cause only an amount in step with its size.
"""

import gc
import os
import sys
from collections.abc import Iterable
from enum import Enum
from time import perf_counter_ns
from typing import Any

from bolt.java._declarations import is_record
from bolt.java._mismatch import Mismatch, describe
from bolt.java._throwable import StackFrame
from bolt.java._values import Key, Object

_STEPS_A_BYTE = 4
_FREE_STEPS = 20_000
_FREE_COPY_STEPS = 180_000  # Honest data shares rows far more often than keys.
_DEEPEST_KEY = 100
_MOST_RIVALS = 32
_CONTAINERS = (list, tuple, set, frozenset)
_LEAVES = (str, int, float, Enum, type)

# One search in this many is timed, and a peer cannot tell which.
SAMPLED = 128
SAMPLED_AT = os.urandom(1)[0] % SAMPLED
_FAIR_SEARCH_NS = 3000


class _NoKey(Exception):
    """The value cannot be hashed or compared safely."""


class Budget:
    def __init__(self, size: int) -> None:
        self._steps = _FREE_STEPS + _STEPS_A_BYTE * size
        self._copy_steps = _FREE_COPY_STEPS

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Mismatch("shared references or colliding keys make the data far larger than its bytes")

    def spend_on_copying(self, steps: int) -> None:
        free = min(steps, self._copy_steps)
        self._copy_steps -= free
        self.spend(steps - free)

    def spend_on_copy(self, value: Any, path: tuple[int, ...] = ()) -> None:
        """Pays for a converter that goes through a shared value once more."""
        self.spend_on_copying(len(str(value)) // 2 if isinstance(value, StackFrame) else _bulk(value))
        if isinstance(value, (*_CONTAINERS, dict)) and id(value) not in path and len(path) < _DEEPEST_KEY:
            self.spend_on_copying(len(value))
            for part in value.values() if isinstance(value, dict) else value:
                self.spend_on_copy(part, (*path, id(value)))

    def spend_on_search(self, key: Any, container: Any) -> None:
        """Pays for a sampled search of a dict or set, if it is far slower than any by chance.

        Numbers have hashes that a peer can choose, so that they differ and yet all probe the same slots.
        Only the clock shows that. The best of several tries leaves out the machine's own delays.
        """
        excess = sys.maxsize
        for _ in range(5):
            start = perf_counter_ns()
            hash(key)
            hashed = perf_counter_ns()
            container.__contains__(key)
            excess = min(excess, perf_counter_ns() - hashed - 2 * (hashed - start))
            if excess < _FAIR_SEARCH_NS:
                return
        self.spend(SAMPLED * excess // 100)

    def admit(self, key: Any, container: Any, hashes: dict[int, int], untyped: bool) -> Any:
        """Returns what to store for a map key or set member, so that it replaces no earlier one.

        `hashes` counts the container's keys by their hash.
        """
        try:
            stored = self._frozen(key, 0) if untyped else key
            self._weigh(stored, set(), comparing=False)
            code = _hash(stored)
            rivals = hashes.get(code, 0)
            if rivals >= _MOST_RIVALS and untyped:
                raise _NoKey
            if rivals:
                before = self._steps
                self._weigh(stored, set(), comparing=True)
                self.spend((before - self._steps) * rivals // 4)
            elif len(container) % SAMPLED == SAMPLED_AT:
                self.spend_on_search(stored, container)
                self.spend_on_search(code, hashes)
            if stored not in container:
                hashes[code] = rivals + 1
                return stored
            problem = "equals an earlier one"
        except _NoKey:
            problem = "has no hash, or contains itself"
        if untyped:
            return Key(key)
        raise Mismatch(f"the key or member {describe(key)} {problem}")

    def _frozen(self, value: Any, depth: int) -> Any:
        if not isinstance(value, list | set) and type(value) is not tuple:
            return value
        if depth > _DEEPEST_KEY:
            raise _NoKey
        self.spend(len(value))
        if isinstance(value, set):
            self._weigh(value, set(), comparing=True)
            return frozenset(value)
        return tuple([self._frozen(item, depth + 1) for item in value])

    def _weigh(self, value: Any, path: set[int], *, comparing: bool) -> None:
        bulk = _bulk(value)
        # Comparing an int with a Decimal converts it, in quadratic time.
        self.spend(1 + (bulk * bulk * 64 if comparing and isinstance(value, int) else bulk))
        parts = _parts(value, comparing)
        if parts is None:
            return
        if len(path) > _DEEPEST_KEY or (comparing and id(value) in path):
            raise _NoKey
        if id(value) not in path:
            path.add(id(value))
            for part in parts:
                self._weigh(part, path, comparing=comparing)
            path.remove(id(value))


def _hash(value: Any) -> int:
    try:
        return hash(value)
    except (TypeError, AttributeError):  # It is mutable, or still being read.
        raise _NoKey from None


def _bulk(value: Any) -> int:
    return sys.getsizeof(value) >> 8


def _parts(value: Any, comparing: bool) -> Iterable[Any] | None:
    """What hashing or comparing the value goes on to."""
    cls: Any = type(value)
    if isinstance(value, tuple):
        return value
    if comparing and isinstance(value, _CONTAINERS):
        return value
    if comparing and isinstance(value, dict):
        return value.items()
    if comparing and isinstance(value, Object):
        return value.class_name, *value.fields.items()
    if isinstance(value, _LEAVES) or not is_record(cls):
        return None
    if (cls.__eq__ is object.__eq__) if comparing else (cls.__hash__ in (None, object.__hash__)):
        return None
    attributes = vars(value).values() if hasattr(value, "__dict__") else ()
    return [
        *attributes,
        *(part for part in gc.get_referents(value) if part is not getattr(value, "__dict__", cls)),
    ]
