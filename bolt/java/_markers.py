"""Subclasses of Python's types that pick one Java type, as an annotation or around a value.

Type checkers see the plain types, so that `Order(quantity=3)` suits `quantity: java.Int`.
"""

from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeAlias, get_args

if TYPE_CHECKING:
    Byte: TypeAlias = int
    Short: TypeAlias = int
    Int: TypeAlias = int
    Long: TypeAlias = int
    BigInteger: TypeAlias = int
    Float: TypeAlias = float
    Char: TypeAlias = str
    Array = list

    Date: TypeAlias = datetime
    Instant: TypeAlias = datetime
    LocalDateTime: TypeAlias = datetime
    OffsetDateTime: TypeAlias = datetime
    ZonedDateTime: TypeAlias = datetime
    Timestamp: TypeAlias = datetime
    SqlDate: TypeAlias = datetime
    SqlTime: TypeAlias = datetime
    Calendar: TypeAlias = datetime
else:

    class _Marker(type):
        """msgspec looks for `__supertype__` only on classes that have a metaclass."""

    def _marker(name: str, plain: type, **namespace: Any) -> type:
        namespace |= {
            "__module__": "bolt.java",
            "__slots__": (),
            # These two make msgspec and pydantic treat the annotation as the plain type.
            "__supertype__": plain,
            "__get_pydantic_core_schema__": staticmethod(lambda _, handler: handler(plain)),
        }
        return _Marker(name, (plain,), namespace)

    def _new_moment(cls: type, *args: Any, **kwargs: Any) -> datetime:
        if len(args) == 1 and isinstance(args[0], datetime):
            return cls.combine(args[0].date(), args[0].timetz())
        return datetime.__new__(cls, *args, **kwargs)

    Byte = _marker("Byte", int)
    Short = _marker("Short", int)
    Int = _marker("Int", int)
    Long = _marker("Long", int)
    BigInteger = _marker("BigInteger", int)
    Float = _marker("Float", float)
    Char = _marker("Char", str)

    Date = _marker("Date", datetime, __new__=_new_moment)
    Instant = _marker("Instant", datetime, __new__=_new_moment)
    LocalDateTime = _marker("LocalDateTime", datetime, __new__=_new_moment)
    OffsetDateTime = _marker("OffsetDateTime", datetime, __new__=_new_moment)
    ZonedDateTime = _marker("ZonedDateTime", datetime, __new__=_new_moment)
    Timestamp = _marker("Timestamp", datetime, __new__=_new_moment)
    SqlDate = _marker("SqlDate", datetime, __new__=_new_moment)
    SqlTime = _marker("SqlTime", datetime, __new__=_new_moment)
    Calendar = _marker("Calendar", datetime, __new__=_new_moment)

    class Array(list):
        """`Array[T]` is Java's `T[]`, and a list in Python."""

        __module__ = "bolt.java"
        __slots__ = ()

        @staticmethod
        def __get_pydantic_core_schema__(source: Any, handler: Any) -> Any:
            return handler.generate_schema(list[get_args(source) or Any])
