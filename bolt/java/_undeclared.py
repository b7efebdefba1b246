"""Keeps the fields that only the peer declares with the instance that they came in, and with its copies.

A class is left alone until one of its instances has such fields. From then on, `dataclasses.replace`,
`attrs.evolve`, `copy` and `pickle` hand them on.
"""

import dataclasses
import sys
from collections.abc import Callable, Mapping
from functools import cache, wraps
from types import FrameType
from typing import Any

from bolt.java._declarations import origin_of
from bolt.java._mismatch import Mismatch

_ATTRIBUTE = "__java_undeclared__"
_MOST_NAMES = 20

# The classes of which an instance may have undeclared fields, so that writers need look at no others.
KEEPERS: set[type] = set()
# What the instances without a __dict__ have, by their ids. Each removes its entry when it dies.
_aside: dict[int, "Undeclared"] = {}


class Undeclared:
    """How an object on the wire differed from its class.

    Attributes:
        class_name: Its Java class, which may be an unknown subclass.
        fields: The fields that the class lacks.
        names: The names under which declared fields came, where those are not their usual ones.
    """

    __slots__ = ("class_name", "fields", "names", "owner")

    def __init__(
        self, owner: type, class_name: str, fields: dict[str, Any], names: Mapping[str, str]
    ) -> None:
        self.owner, self.class_name, self.fields, self.names = owner, class_name, fields, dict(names)
        if owner not in KEEPERS:
            _prepare(owner)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through __init__, so that the class is prepared in another process too.
        return Undeclared, (self.owner, self.class_name, {}, self.names), (None, {"fields": self.fields})


def keep(instance: Any, undeclared: Undeclared) -> Any:
    """Returns the instance to use, which for a msgspec struct is another."""
    if hasattr(instance, "__struct_fields__"):
        if not undeclared.fields:
            return instance
        instance = _recast(instance, _struct_keeper(origin_of(type(instance))))
        type(instance).__java_names__ = list(undeclared.fields)[:_MOST_NAMES]
    if type(instance).__dictoffset__:
        vars(instance)[_ATTRIBUTE] = undeclared
    else:
        _aside[id(instance)] = undeclared
    return instance


def undeclared_of(instance: Any) -> Undeclared | None:
    cls = type(instance)
    if cls not in KEEPERS:
        return None
    kept: Undeclared | None = (
        vars(instance).get(_ATTRIBUTE) if cls.__dictoffset__ else _aside.get(id(instance))
    )
    if kept is None and (names := vars(cls).get("__java_names__")):
        raise Mismatch(
            f"this copy of a {cls.__name__} has lost the fields that only the peer declares "
            f"({', '.join(repr(name[:60]) for name in names)}): declare them, change the instance itself, "
            'or give java.named undeclared="drop"'
        )
    return kept


def _prepare(cls: Any) -> None:
    """Two threads may both do this, and no harm comes of it."""
    if hasattr(cls, "__struct_fields__"):
        return
    if dataclasses.is_dataclass(cls) or hasattr(cls, "__attrs_attrs__"):
        _follow_replacements(cls)
    if not cls.__dictoffset__:
        _follow_slotted_instances(cls)
    KEEPERS.add(cls)


def _follow_replacements(cls: Any) -> None:
    initialize = cls.__init__

    @wraps(initialize)
    def __init__(self: Any, /, *args: Any, **kwargs: Any) -> None:
        initialize(self, *args, **kwargs)
        if kept := undeclared_of(_being_replaced(sys._getframe().f_back)):
            keep(self, kept)

    cls.__init__ = __init__


def _being_replaced(caller: FrameType | None) -> Any:
    """The instance that `dataclasses.replace` or `attrs.evolve` was given, if one of them is the caller.

    Both call the class with the declared fields alone, and offer no hook.
    """
    if caller is None or caller.f_code.co_name not in ("replace", "_replace", "evolve"):
        return None
    if caller.f_globals.get("__name__") not in ("dataclasses", "attr._make", "attr._funcs"):
        return None
    return caller.f_locals.get("inst", caller.f_locals.get(caller.f_code.co_varnames[0]))


def _follow_slotted_instances(cls: Any) -> None:
    finalize, reduce, forget = getattr(cls, "__del__", None), cls.__reduce_ex__, _aside.pop

    def __del__(self: Any) -> None:
        forget(id(self), None)
        if finalize:
            finalize(self)

    def __reduce_ex__(self: Any, protocol: int) -> Any:
        make, args, *rest = reduce(self, protocol)
        kept = _aside.get(id(self))
        return (_restore, (make, args, kept), *rest) if kept else (make, args, *rest)

    cls.__del__, cls.__reduce_ex__ = __del__, __reduce_ex__


def _restore(make: Callable[..., Any], args: tuple[Any, ...], undeclared: Undeclared | None) -> Any:
    return keep(make(*args), undeclared) if undeclared else make(*args)


@cache
def _struct_keeper(cls: Any) -> Any:
    """A subclass that passes for the struct's own class.

    `msgspec.structs.replace` runs no Python code, so its copies cannot be given the fields. They do have
    this class, by which they are refused when they are sent.
    """

    class Keeper(cls, dict=True, gc=True, tag=cls.__struct_config__.tag):  # type: ignore[call-arg, misc]
        __java_origin__ = cls

        def __eq__(self, other: object) -> Any:
            return _recast(self, cls) == (_recast(other, cls) if type(other) is Keeper else other)

        def __ne__(self, other: object) -> Any:
            return not self == other

        def __hash__(self) -> int:
            return hash(_recast(self, cls))

        def __reduce__(self) -> tuple[Any, ...]:
            return _restore, (*_recast(self, cls).__reduce__(), undeclared_of(self))

        def __copy__(self) -> Any:
            return _restore(*self.__reduce__()[1])

    Keeper.__name__, Keeper.__qualname__, Keeper.__module__ = cls.__name__, cls.__qualname__, cls.__module__
    KEEPERS.add(Keeper)
    return Keeper


def _recast(struct: Any, cls: Any) -> Any:
    return cls(**{name: getattr(struct, name) for name in struct.__struct_fields__})
