"""Java's types as Python sees them. docs/values.md has the whole table."""

from bolt.java._declarations import named, register
from bolt.java._markers import (
    Array,
    BigInteger,
    Byte,
    Calendar,
    Char,
    Date,
    Float,
    Instant,
    Int,
    LocalDateTime,
    Long,
    OffsetDateTime,
    Short,
    SqlDate,
    SqlTime,
    Timestamp,
    ZonedDateTime,
)
from bolt.java._names import class_name_for, class_name_of, signature_for, signature_of
from bolt.java._throwable import StackFrame, Throwable
from bolt.java._values import Key, Object, OutOfRange, TypedList, TypedMap, TypedSet

__all__ = [
    "Array",
    "BigInteger",
    "Byte",
    "Calendar",
    "Char",
    "Date",
    "Float",
    "Instant",
    "Int",
    "Key",
    "LocalDateTime",
    "Long",
    "Object",
    "OffsetDateTime",
    "OutOfRange",
    "Short",
    "SqlDate",
    "SqlTime",
    "StackFrame",
    "Throwable",
    "Timestamp",
    "TypedList",
    "TypedMap",
    "TypedSet",
    "ZonedDateTime",
    "class_name_for",
    "class_name_of",
    "named",
    "register",
    "signature_for",
    "signature_of",
]
