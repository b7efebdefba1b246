"""Enums by their names, as every serializer sends them."""

import enum
from functools import reduce
from operator import or_
from typing import Any

from bolt.java._declarations import naming_of
from bolt.java._mismatch import unexpected
from bolt.java._shapes import BY_VALUE, Shape

_NO_FLAGS = "0"


class EnumNames:
    """Flags that are combined travel as `READ|WRITE`, and none at all as `0`.

    Attributes:
        members: The members by their Java names.
        names: The Java names by the Python names.
    """

    def __init__(self, shape: Shape) -> None:
        self._cls, self._by_value = shape.cls, shape.detail == BY_VALUE
        self._expected = f"a member of {shape.cls.__name__}"
        renamed = naming_of(shape.cls).renamed
        self.names: dict[str, str] = {name: renamed.get(name, name) for name in shape.cls.__members__}
        self.members = {self.names[name]: member for name, member in shape.cls.__members__.items()}

    def as_member(self, value: Any) -> Any:
        if type(value) is self._cls:
            return value
        if not self._by_value:
            raise unexpected(self._expected, value)
        return self._cls(value)

    def name_of(self, value: Any) -> str:
        member = self.as_member(value)
        if name := self.names.get(member._name_):
            return name
        if isinstance(member, enum.Flag):
            name = "|".join(self.names[part._name_] for part in self._cls if part in member) or _NO_FLAGS
            if self.member(name) == member:
                return name
        raise unexpected(self._expected, value)

    def member(self, name: Any) -> Any:
        if isinstance(name, str):
            if name in self.members:
                return self.members[name]
            parts = [] if name == _NO_FLAGS else name.split("|")
            if issubclass(self._cls, enum.Flag) and self.members.keys() >= set(parts):
                return reduce(or_, map(self.members.get, parts), self._cls(0))
        raise unexpected(self._expected, name)
