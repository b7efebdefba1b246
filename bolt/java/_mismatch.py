"""Errors that say where in a value they arose."""

import re
import sys
from collections.abc import Callable
from typing import Any

from bolt.errors import SerializationError
from bolt.java._declarations import is_record
from bolt.java._values import Object

_LONGEST_TEXT = 60
_STEPS_SHOWN = 24


class Mismatch(Exception):
    """Collects its path, innermost step first, while it unwinds. It never reaches a caller."""

    def __init__(self, message: str, cause: Exception | None = None) -> None:
        self.message = message
        self.cause = cause
        self.steps: list[str] = []


def describe(value: object) -> str:
    """Names a value in a few words, however large it is."""
    name = type(value).__name__
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, Object):
        return f"an object of {str(value.class_name)[:200]!r}"
    if isinstance(value, str | bytes):
        return f"{name} {value[:_LONGEST_TEXT]!r}{'...' * (len(value) > _LONGEST_TEXT)}"
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an int of {value.bit_length()} bits"
    if isinstance(value, int | float):
        return f"{'int' if isinstance(value, int) else 'float'} {value!r}"
    return name


def unexpected(expected: str, value: object) -> Mismatch:
    return Mismatch(f"expected {expected}, got {describe(value)}")


def too_deep(max_depth: int) -> Mismatch:
    return Mismatch(f"the value is nested deeper than max_depth ({max_depth})")


def instance_check(expected: str, cls: Any) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, cls):
            raise unexpected(expected, value)
        return value

    return check


def root_of(cls: type) -> str:
    """Where paths start: `order` for an Order, and `value` for anything without fields."""
    name = cls.__name__.partition("[")[0]
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).lower() if is_record(cls) else "value"


def _as_mismatch(error: Exception) -> Mismatch:
    if isinstance(error, Mismatch):
        return error
    if isinstance(error, SerializationError):
        return Mismatch(error.message)
    if type(error).__module__.startswith("pydantic") and hasattr(error, "errors"):
        # Its own text holds the repr of the input, which shared references can make exponentially long.
        first = error.errors(include_input=False)[0]
        return Mismatch(f"{type(error).__name__}: {'.'.join(map(str, first['loc']))}: {first['msg']}")
    return Mismatch(f"{type(error).__name__}: {error}", error)


def in_field(error: Exception, name: object) -> Mismatch:
    text = str(name)[:_LONGEST_TEXT]
    return _within(error, f".{text}" if text.isidentifier() else f"[{text!r}]")


def in_item(error: Exception, key: object) -> Mismatch:
    if isinstance(key, str):
        return _within(error, f"[{key[:_LONGEST_TEXT]!r}]")
    return _within(error, f"[{key if isinstance(key, int) and key.bit_length() <= 64 else describe(key)}]")


def blame(within: Callable[[Exception, object], Mismatch], place: object) -> None:
    """Adds a step to the error that a `finally` is running for. Compiled code pays to enter an `except`."""
    error = sys.exception()
    if isinstance(error, Exception):
        raise within(error, place)


def _within(error: Exception, step: str) -> Mismatch:
    mismatch = _as_mismatch(error)
    mismatch.steps.append(step)
    return mismatch.with_traceback(None)


def public_error(error: Exception, root: str) -> SerializationError:
    """What the caller sees, with the path written out from `root`."""
    mismatch = _as_mismatch(error)
    steps = mismatch.steps[::-1]
    if len(steps) > _STEPS_SHOWN:
        steps[_STEPS_SHOWN // 2 : -_STEPS_SHOWN // 2] = ["..."]
    public = SerializationError(f"{root}{''.join(steps)}: {mismatch.message}")
    public.__cause__ = mismatch.cause
    return public
