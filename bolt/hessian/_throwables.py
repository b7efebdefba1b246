"""Exceptions as Java's Throwable objects, and back."""

import re
from collections.abc import Callable
from typing import Any

from bolt.hessian._plan import Kind, Plan, Planned
from bolt.java import Object, StackFrame, Throwable, TypedList
from bolt.java._declarations import naming_of
from bolt.java._mismatch import unexpected
from bolt.java._records import Record, keep_undeclared, undeclared_of, wire_name
from bolt.java._shapes import declared_exception, exception_name
from bolt.java._throwable import show_frames

_LONGEST_ATTRIBUTE = 100


def planned_fields(value: Any, plan: Plan) -> dict[str, Any]:
    """The declared fields of an instance by their Java names, each with its plan."""
    pairs = zip(plan.record.members, plan.fields, strict=True)
    return {member.wire_name: Planned(getattr(value, field.name), field.plan) for member, field in pairs}


def _base_fields(message: str | None, cause: BaseException | None, frames: Any = ()) -> dict[str, Any]:
    return {
        "detailMessage": message,
        "cause": cause,
        "stackTrace": TypedList(frames, "[java.lang.StackTraceElement"),
        "suppressedExceptions": [],
    }


def _encode(error: BaseException) -> Object:
    if not isinstance(error, Throwable):
        text = ": ".join(filter(None, (type(error).__name__, _text_of(error))))
        return Object(exception_name(error), _base_fields(text, None))
    fields = {**error.fields, **_base_fields(error.message, error.__cause__, error.frames)}
    return Object(error.class_name, fields | {"suppressedExceptions": list(error.suppressed)})


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:  # The peer must still hear of the failure.
        return "<str() failed>"


def _take_base_fields(
    error: BaseException, fields: dict[str, Any]
) -> tuple[str | None, list[Any], list[Any]]:
    """Sets the cause, and returns the message, the frames and the suppressed exceptions."""
    message, cause = fields.pop("detailMessage", None), fields.pop("cause", None)
    frames, suppressed = fields.pop("stackTrace", None) or [], fields.pop("suppressedExceptions", None) or []
    if not isinstance(message, str | None):
        raise unexpected("a message", message)
    if not isinstance(cause, BaseException | None):
        raise unexpected("a Throwable as the cause", cause)
    if not isinstance(frames, list) or not all(isinstance(frame, StackFrame) for frame in frames):
        raise unexpected("a stack trace", frames)
    if cause is not None and cause is not error:
        BaseException.__setattr__(error, "__cause__", cause)
    show_frames(error, frames)
    return message, frames, [other for other in suppressed if isinstance(other, BaseException)]


def _build(_: Any, fields: dict[str, Any], class_name: str, error: Throwable) -> Throwable:
    error.message, frames, suppressed = _take_base_fields(error, fields)
    error.args = class_name, error.message
    error.frames, error.suppressed, error.fields = tuple(frames), tuple(suppressed), fields
    return error


UNDECLARED_THROWABLE = Plan(
    Kind.BUILT,
    "a Throwable",
    cls=Throwable,
    accepts=BaseException,
    record=Record("java.lang.Throwable", (), None, None),
    encode=_encode,
    allocate=Throwable,
    build=_build,
)


def complete(plan: Plan, plan_for: Callable[[Any], Plan]) -> None:
    """Teaches the plan of a declared exception to take one apart and to put one together."""
    cls, naming = plan.cls, naming_of(plan.cls)
    declared = {member.name for member in plan.record.members}
    # The class's own __new__ and __init__ may want arguments that do not travel.
    built_in: Any = next(base for base in cls.__mro__ if base.__module__ == "builtins")

    def is_plain_attribute(name: str) -> bool:
        return name.isidentifier() and not name.startswith("_") and name not in declared

    def encode(error: BaseException) -> Any:
        if (nearest := declared_exception(type(error))) is not cls:
            return plan_for(nearest).encode(error)
        kept = undeclared_of(error) or Object(naming.class_name)
        attributes = {
            wire_name(name, naming): value for name, value in vars(error).items() if is_plain_attribute(name)
        }
        has_message = len(error.args) == 1 and isinstance(error.args[0], str)
        message = error.args[0] if has_message else _text_of(error) or None
        cause = error.__cause__
        if not (isinstance(cause, Throwable) or declared_exception(type(cause))):
            cause = None
        fields = kept.fields | attributes | _base_fields(message, cause) | planned_fields(error, plan)
        return Object(kept.class_name, fields)

    def build(values: dict[str, Any], fields: dict[str, Any], class_name: str, error: Any) -> Any:
        message, _, _ = _take_base_fields(error, fields)
        BaseException.__setattr__(error, "args", () if message is None else (message,))
        if "message" in declared:
            values.setdefault("message", message)
        for wire in [name for name in fields if len(name) <= _LONGEST_ATTRIBUTE]:
            name = (
                re.sub("(?<=.)[A-Z]", lambda match: "_" + match[0].lower(), wire)
                if naming.camel_case
                else wire
            )
            if is_plain_attribute(name) and not hasattr(cls, name) and wire_name(name, naming) == wire:
                values[name] = fields.pop(wire)
        for name, value in values.items():
            BaseException.__setattr__(error, name, value)
        if fields or class_name != naming.class_name:
            keep_undeclared(error, Object(class_name, fields))
        return error

    plan.accepts, plan.encode, plan.build = cls, encode, build
    plan.allocate = lambda _: built_in.__new__(cls)
