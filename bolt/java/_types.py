"""The one table of Java's scalar types, and the parsers of the ways in which Java spells a type."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

ARRAY = "[]"

# Each primitive with its letter in a descriptor, and its boxed class.
_PRIMITIVES = {
    "boolean": ("Z", "java.lang.Boolean"),
    "byte": ("B", "java.lang.Byte"),
    "char": ("C", "java.lang.Character"),
    "short": ("S", "java.lang.Short"),
    "int": ("I", "java.lang.Integer"),
    "long": ("J", "java.lang.Long"),
    "float": ("F", "java.lang.Float"),
    "double": ("D", "java.lang.Double"),
    "void": ("V", "java.lang.Void"),
}
_BY_LETTER = {letter: name for name, (letter, _) in _PRIMITIVES.items()}
BOXED = {name: boxed for name, (_, boxed) in _PRIMITIVES.items()}
UNBOXED = {boxed: name for name, boxed in BOXED.items()}

# The Java class of each Python scalar. These go by name, so that importing bolt imports none of their
# modules. Where several share a Java class, the first is the one that stands for it.
JAVA_CLASSES = {
    "builtins.NoneType": "java.lang.Void",
    "builtins.bool": "java.lang.Boolean",
    "builtins.int": "java.lang.Long",
    "builtins.float": "java.lang.Double",
    "builtins.str": "java.lang.String",
    "builtins.bytes": "[B",
    "builtins.bytearray": "[B",
    "builtins.memoryview": "[B",
    "bolt.java.Byte": "java.lang.Byte",
    "bolt.java.Short": "java.lang.Short",
    "bolt.java.Int": "java.lang.Integer",
    "bolt.java.Long": "java.lang.Long",
    "bolt.java.BigInteger": "java.math.BigInteger",
    "bolt.java.Float": "java.lang.Float",
    "bolt.java.Char": "java.lang.Character",
    "bolt.java.Timestamp": "java.sql.Timestamp",
    "bolt.java.SqlDate": "java.sql.Date",
    "bolt.java.SqlTime": "java.sql.Time",
    "bolt.java.Date": "java.util.Date",
    "bolt.java.Calendar": "java.util.Calendar",
    "bolt.java.Instant": "java.time.Instant",
    "bolt.java.LocalDateTime": "java.time.LocalDateTime",
    "bolt.java.OffsetDateTime": "java.time.OffsetDateTime",
    "bolt.java.ZonedDateTime": "java.time.ZonedDateTime",
    "bolt.java.StackFrame": "java.lang.StackTraceElement",
    "datetime.datetime": "java.time.LocalDateTime",
    "datetime.date": "java.time.LocalDate",
    "datetime.time": "java.time.LocalTime",
    "datetime.timedelta": "java.time.Duration",
    "datetime.timezone": "java.time.ZoneOffset",
    "datetime.tzinfo": "java.time.ZoneId",
    "zoneinfo.ZoneInfo": "java.time.ZoneId",
    "decimal.Decimal": "java.math.BigDecimal",
    "uuid.UUID": "java.util.UUID",
}
PYTHON_CLASSES = {java: python for python, java in reversed(JAVA_CLASSES.items())}

# The classes that may go without their package. `Date` is the later one, java.util.Date.
_FULL_NAMES = {
    name.rpartition(".")[2]: name
    for name in (
        *JAVA_CLASSES.values(),
        *(f"java.lang.{name}" for name in ("Object", "Number", "CharSequence", "Comparable")),
        *(f"java.util.{name}" for name in ("Collection", "List", "Map", "Set", "GregorianCalendar")),
        "java.io.Serializable",
        "java.time.OffsetTime",
    )
}
_SOURCE_TOKEN = re.compile(r"\.\.\.|\[+(?:L[\w$.]+;|[ZBCSIJFD]\b)|[\w$]+(?:\.[\w$]+)*|\S")
_NAME = re.compile(r"[^.;\[<>:]+")


class JavaType(NamedTuple):
    """A primitive, a class by its binary name, a type variable, or an `ARRAY` of its one argument."""

    name: str
    args: tuple["JavaType", ...] = ()
    is_variable: bool = False

    def __str__(self) -> str:
        return f"{self.args[0]}[]" if self.name == ARRAY else self.name

    @property
    def is_primitive(self) -> bool:
        return not self.is_variable and self.name in _PRIMITIVES

    @property
    def binary_name(self) -> str:
        """As `Class.getName()` gives it."""
        return array_of(self.args[0].binary_name) if self.name == ARRAY else self.name

    @property
    def source(self) -> str:
        """As a person would write it. `parse_type` reads it back."""
        if self.name == ARRAY:
            return f"{self.args[0].source}[]"
        simple = self.name.rpartition(".")[2]
        name = simple if _FULL_NAMES.get(simple) == self.name else self.name
        return f"{name}<{', '.join(each.source for each in self.args)}>" if self.args else name

    def given(self, variables: Mapping[str, "JavaType"]) -> "JavaType":
        """With these variables filled in, and `Object` for any other."""
        if self.is_variable:
            return variables.get(self.name, OBJECT)
        return JavaType(self.name, tuple(arg.given(variables) for arg in self.args))

    def classes(self) -> Iterator[str]:
        if not (self.is_variable or self.is_primitive or self.name == ARRAY):
            yield self.name
        for arg in self.args:
            yield from arg.classes()


OBJECT = JavaType("java.lang.Object")


class Signature(NamedTuple):
    """That of a class, field or method.

    Attributes:
        variables: The type variables that it declares, each with its first bound.
        types: The supertypes of a class, the type of a field, or the result of a method.
    """

    variables: dict[str, JavaType]
    parameters: tuple[JavaType, ...]
    types: tuple[JavaType, ...]


def array_of(element: str) -> str:
    """The binary name of an array, from that of its element."""
    if element in _PRIMITIVES:
        return "[" + _PRIMITIVES[element][0]
    return f"[{element}" if element.startswith("[") else f"[L{element};"


@lru_cache(1024)
def parse_type(text: str) -> JavaType:
    """Reads a type as Java source spells it, such as `Map<Long, a.Item[]>`, or as `Class.getName()` does."""
    types = parse_types(text)
    if len(types) != 1:
        raise _no_type(text)
    return types[0]


def parse_types(text: str) -> list[JavaType]:
    """Reads types with commas between them."""
    tokens = ["", *reversed(_SOURCE_TOKEN.findall(text))]
    try:
        return _source_types(tokens, "") if text.strip() else []
    except (LookupError, RecursionError, ValueError):
        raise _no_type(text) from None


def _no_type(text: str) -> ValueError:
    return ValueError(f"{text[:200]!r} is not a Java type, such as int, String[] or List<com.shop.Item>")


def _source_types(tokens: list[str], end: str) -> list[JavaType]:
    """Takes types up to the token `end`. The next token is the last in the list."""
    types = [_source_type(tokens)]
    while (token := tokens.pop()) == ",":
        types.append(_source_type(tokens))
    if token != end:
        raise LookupError
    return types


def _source_type(tokens: list[str]) -> JavaType:
    name = tokens.pop()
    if name == "?":
        return _source_type(tokens) if _skip(tokens, "extends") or _skip(tokens, "super") else OBJECT
    if name[0] == "[":
        found = parse_signature(name.replace(".", "/")).types[0]
    elif name[0].isalpha() or name[0] in "_$":
        args = _source_types(tokens, ">") if _skip(tokens, "<") else ()
        found = JavaType(_FULL_NAMES.get(name, name), tuple(args))
    else:
        raise LookupError
    while _skip(tokens, "...") or _skip(tokens, "[", "]"):
        found = JavaType(ARRAY, (found,))
    return found


def _skip(tokens: list[str], *expected: str) -> bool:
    is_next = tuple(tokens[: -len(expected) - 1 : -1]) == expected
    if is_next:
        del tokens[-len(expected) :]
    return is_next


def parse_signature(text: str) -> Signature:
    """Reads a descriptor or a generic signature of a class file (JVM specification, 4.3 and 4.7.9.1)."""
    try:
        return _SignatureParser(text).signature()
    except (LookupError, RecursionError):
        raise ValueError(f"{text[:200]!r} is no Java signature") from None


class _SignatureParser:
    def __init__(self, text: str) -> None:
        self._rest = text

    def signature(self) -> Signature:
        variables = {}
        if self._skip("<"):
            while not self._skip(">"):
                name, bounds = self._name(), []
                while self._skip("::") or self._skip(":"):
                    bounds.append(self._type())
                variables[name] = bounds[0]
        parameters = self._types_until(")") if self._skip("(") else ()
        types = [self._type()]
        while self._rest and not self._skip("^"):
            types.append(self._type())
        return Signature(variables, parameters, tuple(types))

    def _type(self) -> JavaType:
        letter, self._rest = self._rest[0], self._rest[1:]
        match letter:
            case "*":
                return OBJECT
            case "+":
                return self._type()
            case "-":  # `? super T` may hold anything.
                self._type()
                return OBJECT
            case "[":
                return JavaType(ARRAY, (self._type(),))
            case "T":
                name = self._name()
                self._skip(";")
                return JavaType(name, is_variable=True)
            case "L":
                return self._class()
        return JavaType(_BY_LETTER[letter])

    def _class(self, outer: str = "") -> JavaType:
        name = outer + self._name().replace("/", ".")
        args = self._types_until(">") if self._skip("<") else ()
        if self._skip("."):
            return self._class(f"{name}$")
        self._skip(";")
        return JavaType(name, args)

    def _types_until(self, end: str) -> tuple[JavaType, ...]:
        types = []
        while not self._skip(end):
            types.append(self._type())
        return tuple(types)

    def _name(self) -> str:
        if not (found := _NAME.match(self._rest)):
            raise LookupError
        self._rest = self._rest[found.end() :]
        return found[0]

    def _skip(self, mark: str) -> bool:
        is_next = self._rest.startswith(mark)
        self._rest = self._rest.removeprefix(mark)
        return is_next
