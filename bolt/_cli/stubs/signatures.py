"""Java's types, parsed from descriptors and generic signatures (JVM specification, 4.3 and 4.7.9.1)."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

ARRAY = "[]"
_PRIMITIVES = dict(
    zip(
        "ZBCSIJFDV",
        ("boolean", "byte", "char", "short", "int", "long", "float", "double", "void"),
        strict=True,
    )
)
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
        return not self.is_variable and self.name in _PRIMITIVES.values()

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


def parse(text: str) -> Signature:
    try:
        return _Parser(text).signature()
    except (LookupError, RecursionError):
        raise ValueError(f"{text[:200]!r} is no Java signature") from None


class _Parser:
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
        return JavaType(_PRIMITIVES[letter])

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
