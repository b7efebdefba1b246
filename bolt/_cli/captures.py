"""The bytes of a capture, which is binary or hex as people paste it."""

import ast
import json
import re

from bolt.limits import MIB

Lines = list[tuple[int, str]]

_ASIDE = re.compile(r"#|//|\$ |```")
_DUMP = re.compile(r"(0x)?(0{4,}\s|[0-9a-f]{4,16}:\s|[0-9a-f]{8}\s.*\|$)", re.IGNORECASE)
# Two spaces end a row's hex, except in the middle of sixteen single bytes.
_ROW = re.compile(
    r"""(?:0x)? (?P<offset>[0-9a-f]{4,16}) :?
        (?: \s+ (?P<hex> (?:[0-9a-f]{2}\ ){8} (?:\ [0-9a-f]{2}(?!\S)){1,8} | [0-9a-f]+ (?:\ [0-9a-f]+)* ) )?
        (?: (?: \s{2} | \t | \s\| ) .* )?""",
    re.IGNORECASE | re.VERBOSE,
)
_SEPARATORS = re.compile(r"""[\s,:;\[\]{}"']+|(?<=\w)-|(?=\\x|0x)""", re.IGNORECASE)
_BYTES = re.compile(r"(?:0x|\\x)([0-9a-f])|(?:0x|\\x)?((?:[0-9a-f]{2})+)", re.IGNORECASE)
_MOST_REPEATED = 256 * MIB


def captured_bytes(data: bytes) -> bytes:
    try:
        text = data.decode(json.detect_encoding(data) if data[:1] >= b"\x80" else "utf-8")
    except UnicodeDecodeError:
        return data
    if re.search(r"[\x00-\x08]", text):  # Every frame has these, and no text does.
        return data
    stripped = (line.replace("\xa0", " ").strip() for line in text.splitlines())
    lines = [(number, line) for number, line in enumerate(stripped, 1) if line and not _ASIDE.match(line)]
    if len(lines) == 1 and lines[0][1].startswith(("b'", 'b"')):
        return _python_literal(lines[0][1])
    return _dump(lines) if lines and _DUMP.match(lines[0][1]) else _bare_hex(lines)


def _python_literal(text: str) -> bytes:
    try:
        return bytes(ast.literal_eval(text))
    except (SyntaxError, TypeError, ValueError):
        raise ValueError("the input starts like Python's bytes, but is not one whole literal") from None


def _bare_hex(lines: Lines) -> bytes:
    whole = "".join(line for _, line in lines)
    if re.fullmatch(r"[0-9a-fA-F]*", whole):  # A terminal may wrap a line in the middle of a byte.
        if len(whole) % 2:
            raise ValueError(f"the hex has an odd number of digits, {len(whole)}")
        return bytes.fromhex(whole)
    digits = []
    for number, line in lines:
        for word in filter(None, _SEPARATORS.split(line)):
            if not (match := _BYTES.fullmatch(word)):
                raise ValueError(f"line {number}: {word[:40]!r} is not hex, with two digits for each byte")
            digits.append(match[2] or f"0{match[1]}")
    return bytes.fromhex("".join(digits))


def _dump(lines: Lines) -> bytes:
    """Rows that start with an offset, as from xxd, hexdump -C, od -tx1 and Wireshark."""
    data, row, end, repeats = bytearray(), b"", None, False
    ends: list[int] = []  # Dumps may follow each other, and Wireshark counts the two directions apart.
    for number, line in lines:
        if line == "*":
            repeats = True
            continue
        match = _ROW.fullmatch(line)
        groups = (match["hex"] or "").split() if match else []
        if not match or any(len(group) % 2 for group in groups):
            raise ValueError(f"line {number}: {line[:60]!r} is not a row of a hex dump")
        is_octal = len(match["offset"]) == 7 and line[7:8] != ":"
        if is_octal and any(len(group) > 2 for group in groups):
            raise ValueError(f"line {number}: hexdump and od swap bytes by default; use hexdump -C or xxd")
        offset = int(match["offset"], 8 if is_octal else 16)
        if repeats and row and end is not None and 0 < offset - end <= _MOST_REPEATED - len(data):
            data += row * ((offset - end) // len(row))
        elif offset in ends:
            ends.remove(offset)
        elif offset and end is not None:
            raise ValueError(
                f"line {number}: the offset {match['offset']} does not follow from the rows above"
            )
        row, repeats = bytes.fromhex("".join(groups)), False
        data += row
        ends.append(end := offset + len(row))
    return bytes(data)
