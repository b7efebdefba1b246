"""The annotations that stand for Java's own types."""

# Where the Java class differs from the one that `java.signature_for` gives, a method states its signature.
SCALARS = {
    "boolean": "bool",
    "byte": "java.Byte",
    "char": "java.Char",
    "short": "java.Short",
    "int": "java.Int",
    "long": "int",
    "float": "java.Float",
    "double": "float",
    "void": "None",
    "java.lang.Boolean": "bool",
    "java.lang.Byte": "java.Byte",
    "java.lang.Character": "java.Char",
    "java.lang.Short": "java.Short",
    "java.lang.Integer": "java.Int",
    "java.lang.Long": "int",
    "java.lang.Float": "java.Float",
    "java.lang.Double": "float",
    "java.lang.String": "str",
    "java.lang.Object": "Any",
    "java.math.BigDecimal": "Decimal",
    "java.math.BigInteger": "java.BigInteger",
    "java.sql.Date": "java.SqlDate",
    "java.sql.Time": "java.SqlTime",
    "java.sql.Timestamp": "java.Timestamp",
    "java.time.Duration": "datetime.timedelta",
    "java.time.Instant": "java.Instant",
    "java.time.LocalDate": "datetime.date",
    "java.time.LocalDateTime": "java.LocalDateTime",
    "java.time.LocalTime": "datetime.time",
    "java.time.OffsetDateTime": "java.OffsetDateTime",
    "java.time.ZoneId": "datetime.tzinfo",
    "java.time.ZoneOffset": "datetime.timezone",
    "java.time.ZonedDateTime": "java.ZonedDateTime",
    "java.util.Calendar": "java.Calendar",
    "java.util.Date": "java.Date",
    "java.util.UUID": "UUID",
}
# A class is the first of these that it extends.
CONTAINERS = {
    "java.util.Map": "dict",
    "java.util.List": "list",
    "java.util.LinkedHashSet": "list",  # A Python set would lose the order.
    "java.util.Set": "set",
    "java.util.Queue": "deque",
    "java.util.Collection": "list",
}
CONTAINER_SIGNATURES = ("java.util.List", "java.util.Map", "java.util.Set")
THROWABLE = "java.lang.Throwable"
KNOWN = {*SCALARS, *CONTAINERS, THROWABLE}

IMPORTS = {
    "AbstractSet": "from collections.abc import Set as AbstractSet",
    "Any": "from typing import Any",
    "Decimal": "from decimal import Decimal",
    "Enum": "from enum import Enum",
    "Generic": "from typing import Generic",
    "Mapping": "from collections.abc import Mapping",
    "Protocol": "from typing import Protocol",
    "Sequence": "from collections.abc import Sequence",
    "TypeVar": "from typing import TypeVar",
    "UUID": "from uuid import UUID",
    "bolt": "import bolt",
    "dataclasses": "import dataclasses",
    "datetime": "import datetime",
    "deque": "from collections import deque",
    "java": "from bolt import java",
}
BUILTINS = ("bool", "bytes", "dict", "float", "frozenset", "int", "list", "set", "str", "tuple")
