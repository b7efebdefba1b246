"""Which values fit a shape, and what they are made of, whichever serializer carries them."""

import collections
from collections import abc
from functools import partial
from typing import Any

from bolt.java import _markers as markers
from bolt.java._declarations import origin_of
from bolt.java._mismatch import Mismatch, unexpected
from bolt.java._shapes import BY_VALUE, Form, Shape, expanded, union_of


def has_alias(shape: Shape) -> bool:
    """Whether it is an ALIAS, or a union with one among its members."""
    return shape.form is Form.ALIAS or (shape.form is Form.UNION and any(map(has_alias, shape.args)))


def without_aliases(shape: Shape) -> Shape:
    """Such a shape, with each ALIAS replaced by what it stands for."""
    if shape.form is Form.UNION:
        return union_of(list(map(without_aliases, shape.args)))
    return expanded(shape) if shape.form is Form.ALIAS else shape


def member_for(union: Shape, value: Any) -> Shape | None:
    """The member of a union that takes a value: that of its own class, else of a base, else a near one."""
    near = {int: float, tuple: list, list: tuple, set: frozenset, frozenset: set}.get(type(value))
    for cls in (*type(value).__mro__[: 1 if isinstance(value, bool) else -1], near):
        for member in union.args:
            if member.form is Form.LITERAL:
                if _is_literal(member, value):
                    return member
            elif cls in (member.cls, plain_class(member)):
                return member
    for member in union.args:
        if member.detail == BY_VALUE and any(each.value == value for each in member.cls):
            return member
        if member.form is Form.REGISTERED and member.cls is object:
            return member
    return None


def is_left_to_pydantic(shape: Shape) -> bool:
    """Whether a value is read as it came, for the model that holds it to make of it what it was."""
    return shape.detail == BY_VALUE or (shape.form is Form.REGISTERED and not shape.detail.decode)


def require_own_member(union: Shape, member: Shape, sent: Any) -> None:
    """pydantic prefers a member that takes a value as it is, such as `str` in `HttpUrl | str`.

    A secret takes text as it is too, and then the first of the two wins.
    """
    other = member_for(union, sent)
    if member.form is not Form.REGISTERED or not other or other == member:
        return
    if not (member.detail.is_secret and union.args.index(member) < union.args.index(other)):
        raise Mismatch(f"this {member} would arrive as another member of {union}")


def plain_class(shape: Shape) -> Any:
    """The class that its values have in Python: `int` for `java.Int`, and `Result` for `Result[str]`."""
    return list if shape.cls is markers.Array else getattr(shape.cls, "__supertype__", origin_of(shape.cls))


def map_maker(shape: Shape) -> abc.Callable[[], Any]:
    """Makes an empty map. A defaultdict's factory does not travel, so it follows from the annotation."""
    if shape.cls is not collections.defaultdict:
        return shape.cls  # type: ignore[no-any-return]
    item = shape.args[1]
    factory = map_maker(item) if item.form is Form.MAP else plain_class(item)
    has_empty = item.form in (Form.MAP, Form.COLLECTION) or factory in (bool, int, float, str, bytes)
    return partial(collections.defaultdict, factory if has_empty and item.form is not Form.OPTIONAL else None)


def _is_literal(shape: Shape, value: Any) -> bool:
    return any(
        isinstance(value, cls) and isinstance(value, bool) == (cls is bool) and value == allowed
        for cls, allowed in shape.detail
    )


def literal_check(shape: Shape) -> abc.Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not _is_literal(shape, value):
            raise unexpected(str(shape), value)
        return value

    return check
