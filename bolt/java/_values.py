"""What Java's values decode to when no Python type would carry them back unchanged."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from enum import Enum
from numbers import Number
from reprlib import recursive_repr
from typing import Any


class Object:
    """An instance of a Java class that the program did not declare. It encodes back as the same class.

    Fields go by their Java names: `order.fields["unitPrice"]`, `order["unitPrice"]` or `order.unitPrice`.
    """

    __slots__ = ("_hash", "class_name", "fields")
    _hash: int

    def __init__(self, class_name: str, fields: Mapping[str, Any] | None = None) -> None:
        self.class_name = class_name
        self.fields = dict(fields or ())

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.fields[name] = value

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def __getattr__(self, name: str) -> Any:
        # A peer's field must not pose as a hook such as __deepcopy__.
        if name.startswith("_") or name in Object.__slots__ or name not in self.fields:
            raise AttributeError(name)
        return self.fields[name]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Object):
            return NotImplemented
        return self.class_name == other.class_name and self.fields == other.fields

    def __hash__(self) -> int:
        # Java keys maps by objects that may be cyclic or still half read, so the first answer stands.
        if not hasattr(self, "_hash"):
            self._hash = _hash_of_object(self, levels=2)
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.class_name,), (None, {"fields": self.fields})

    @recursive_repr()
    def __repr__(self) -> str:
        return f"java.{type(self).__name__}({self.class_name!r}, {self.fields!r})"


class OutOfRange(Object):
    """A time that Python cannot hold, such as `LocalDateTime.MAX`. It goes back to Java as it came.

    It compares as later, or as earlier, than every date, datetime and timedelta.
    """

    __slots__ = ()

    @property
    def is_late(self) -> bool:
        """Whether it lies above Python's range, rather than below."""
        for name in ("dateTime", "date", "value", "year", "seconds", "time", "text"):
            part = self.fields.get(name)
            if isinstance(part, Object):
                return OutOfRange(part.class_name, part.fields).is_late
            if isinstance(part, int | str):
                return part > 0 if isinstance(part, int) else not part.startswith(("-", "0", "PT-"))
        return True

    def __gt__(self, other: object) -> bool:
        return self.is_late if isinstance(other, date | timedelta) else NotImplemented

    def __lt__(self, other: object) -> bool:
        return not self.is_late if isinstance(other, date | timedelta) else NotImplemented

    __ge__, __le__ = __gt__, __lt__

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        return {"type": "is-instance", "cls": cls}


def _hash_of_object(value: Object, levels: int) -> int:
    parts = frozenset((name, _hash_of(field, levels - 1)) for name, field in value.fields.items())
    return hash((value.class_name, parts))


def _hash_of(value: Any, levels: int) -> int:
    """Looks only at what is quick to hash, however much a field shares with others."""
    if isinstance(value, Object):
        return _hash_of_object(value, levels) if levels and len(value.fields) <= 16 else 0
    if isinstance(value, list | tuple):
        return hash((len(value), *(_hash_of(item, 0) for item in value[:4] if levels)))
    if isinstance(value, int):
        return hash(value) if value.bit_length() <= 1024 else 0
    is_simple = isinstance(value, str | bytes | Number | Enum | date) or type(value).__name__ == "UUID"
    return hash(value) if is_simple else 0


class Key:
    """Holds a map key or set member that Python cannot hash, or cannot tell from an earlier one.

    Java keeps `1`, `1L` and `true` apart, for example. A key encodes as its `value`.
    """

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"java.Key({self.value!r})"


class TypedList(list[Any]):
    """A list that remembers its Hessian type, such as `java.util.LinkedList` or `[int`."""

    def __init__(self, items: Iterable[Any] = (), type_name: str = "java.util.ArrayList") -> None:
        super().__init__(items)
        self.type_name = type_name


class TypedSet(set[Any]):
    """A set that remembers its Java class, such as `java.util.TreeSet`, and the order in which it came.

    Members that are added later follow in no particular order.
    """

    def __init__(self, items: Iterable[Any] = (), type_name: str = "java.util.HashSet") -> None:
        self._order = list(items)
        super().__init__(self._order)
        self.type_name = type_name

    def __iter__(self) -> Iterator[Any]:
        # By identity, since a peer can choose members that are slow to hash.
        members = {id(member): member for member in super().__iter__()}
        first = [members.pop(id(member)) for member in self._order if id(member) in members]
        return iter([*first, *members.values()])

    def __getstate__(self) -> dict[str, Any]:
        return {"type_name": self.type_name}  # A copy takes its order from its members.


class TypedMap(dict[Any, Any]):
    """A dict that remembers its Java class, such as `java.util.TreeMap`."""

    def __init__(self, items: Any = (), type_name: str = "java.util.HashMap") -> None:
        super().__init__(items)
        self.type_name = type_name
