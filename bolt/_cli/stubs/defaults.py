"""The values that fields start with. Python sends every field, so Java's own initializers would not count."""

import math
import re
from collections.abc import Callable, Mapping

from bolt._cli.stubs.javap import JavaField
from bolt._cli.stubs.source import quoted

_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_CONSTANT = re.compile(r"[ilfd]const_(m?\d)|[bs]ipush|ldc2?(?:_w)?")
_EMPTY_CONTAINER = re.compile(r"java/util/[\w/]+")
_BOOLEANS = {"java/lang/Boolean.TRUE": "True", "java/lang/Boolean.FALSE": "False"}


def default_of(
    field: JavaField, annotation: str, members: Mapping[str, str], is_constant: Callable[[str], bool]
) -> str:
    """The source of a constant or empty initial value; else of zero or None.

    Args:
        annotation: The field's type, without `| None`.
        members: The source of each constant by its Java name, if that type is an enum.
        is_constant: Whether the class file has this very string.
    """
    instruction, operand = field.initializer or ("", "")
    container = annotation.partition("[")[0]
    value = None
    if instruction == "getstatic":
        constant = operand.partition(":")[0]
        owner, _, member = constant.replace("/", ".").rpartition(".")
        if owner == field.type.name:
            value = members.get(member) or _BOOLEANS.get(constant)
    elif instruction == "new":
        if container in ("list", "set", "dict", "deque") and _EMPTY_CONTAINER.fullmatch(operand):
            value = f"dataclasses.field(default_factory={container})"
    elif instruction.startswith("ldc") and annotation == "str":
        text = re.sub(r"\\(u[0-9a-f]{4}|.)", _unescape, operand)
        # javap drops trailing spaces.
        value = next((quoted(text + " " * n) for n in range(9) if is_constant(text + " " * n)), None)
    elif found := _CONSTANT.fullmatch(instruction):
        value = _number((found[1] or operand).replace("m", "-").rstrip("lfd"), annotation)
    return value or (field.type.is_primitive and _number("0", annotation)) or "None"


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPES.get(escape[1], escape[1])


def _number(text: str, annotation: str) -> str | None:
    try:
        match annotation:
            case "bool":
                return str(bool(int(text)))
            case "java.Char":
                return quoted(chr(int(text)))
            case "java.Byte" | "java.Short" | "java.Int" | "int":
                return str(int(text))
            case "java.Float" | "float":
                number = float(text)
                return str(number) if math.isfinite(number) else f'float("{number}")'
    except (ValueError, OverflowError):
        pass
    return None
