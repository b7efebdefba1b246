"""The keys and values of a TypedDict, or of a union of several."""

from collections.abc import Callable
from functools import reduce
from typing import Any, get_args, get_origin

from bolt.java._mismatch import Mismatch, joined
from bolt.java._shapes import Deferred, Form, Shape, hints_of, members_of, shape_of, union_of


def entries_of(shape: Shape) -> tuple[dict[str, Shape], Callable[[Any], None]]:
    """The shapes of the values, and a check that a dict has the keys that are required.

    Nothing on the wire says which of several TypedDicts came, so a value may have the type that any of them
    gives its key, and the dict must have the keys that one of them requires.
    """
    choices: dict[str, list[Shape]] = {}
    required: list[list[str]] = []
    each: Deferred
    for each in (shape.detail, *shape.detail.alternatives):
        hints, scope = hints_of(each.origin), each.scope()
        required.append([key for key, hint in hints.items() if _is_required(each.origin, key, hint)])
        for key, hint in hints.items():
            choices.setdefault(key, []).append(shape_of(hint, scope))

    def check(entries: Any) -> None:
        if missing := min(([key for key in keys if key not in entries] for keys in required), key=len):
            raise reduce(joined, (Mismatch(f"the key {key!r} is missing", kind="missing") for key in missing))

    return {key: _merged(shapes) for key, shapes in choices.items()}, check


def _is_required(cls: Any, key: str, hint: Any) -> bool:
    # The class's own list is wrong for annotations that were strings when it was made.
    while (name := getattr(get_origin(hint), "__name__", None)) in ("Annotated", "ReadOnly"):
        hint = get_args(hint)[0]
    return name == "Required" or (name != "NotRequired" and key in cls.__required_keys__)


def _merged(shapes: list[Shape]) -> Shape:
    """Their union, with `list[A | B]` for `list[A]` and `list[B]`, which could not be told apart."""
    members = members_of(union_of(shapes))
    lists = [each for each in members if each.form is Form.COLLECTION and each.cls is list]
    if len(shapes) == 1 or len(lists) < 2:
        return union_of(shapes)
    merged = Shape(Form.COLLECTION, list, (_merged([each.args[0] for each in lists]),))
    return union_of([merged, *(each for each in members if each not in lists)])
