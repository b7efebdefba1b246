"""`bolt decode`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from bolt._cli.captures import captured_bytes
from bolt._cli.flags import AsJson
from bolt._cli.frames import Explanation, explain
from bolt._cli.terminal import FAILED, json_text, print_json, say

_HEADING = ("offset", "size", "kind", "problems")
_ROW_SIZE = 16
_BYTES_SHOWN = 512


def decode(
    file: Annotated[str, Argument(metavar="FILE", help="Binary or hex; - is standard input.")] = "-",
    dialect: Annotated[
        int | None, Option(metavar="3|4", min=3, max=4, help="Try only this sofa-hessian version.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Explain captured bytes frame by frame, down to the values.

    Hex may have spaces, colons, commas or 0x, or be the output of xxd, hexdump -C, od -tx1 or Wireshark.
    The exit code is 1 if anything in it is broken.

    \b
    bolt decode capture.bin
    echo 01010000010000000201ffffffff0000000000000000 | bolt decode
    """
    if re.fullmatch(r"[0-9a-fA-Fx:\s]{40,}", file):
        raise ValueError("FILE is a file's name; pipe hex in, as in: echo HEX | bolt decode")
    data = captured_bytes(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
    if not data:
        raise ValueError("the input holds no bytes")
    explanations = list(explain(data, (dialect,) if dialect else (3, 4)))
    if as_json:
        print_json(explanations)
    else:
        for explanation in explanations:
            for line in _lines(explanation):
                say(line)
    raise Exit(FAILED if any(each["problems"] for each in explanations) else 0)


def _lines(explanation: Explanation) -> Iterator[str]:
    if explanation["offset"]:
        yield ""
    yield f"{explanation['kind']} at offset {explanation['offset']}, {explanation['size']} bytes"
    for problem in explanation["problems"]:
        yield f"  problem: {problem}"
    for name, value in explanation.items():
        if name.startswith("unread"):
            yield f"  {name}:"
            yield from _dump(bytes.fromhex(value))
        elif name == "headers" or name.startswith("body"):
            yield from (f"  {line}" for line in f"{name}: {json_text(value)}".split("\n"))
        elif name == "dialects":
            yield f"  dialect: {' or '.join(map(str, value))}"
        elif name not in _HEADING:
            yield f"  {name}: {value}"


def _dump(data: bytes) -> Iterator[str]:
    for start in range(0, min(len(data), _BYTES_SHOWN), _ROW_SIZE):
        row = data[start : start + _ROW_SIZE]
        yield f"    {row.hex(' '):<{3 * _ROW_SIZE}} {re.sub(rb'[^ -~]', b'.', row).decode()}"
    if len(data) > _BYTES_SHOWN:
        yield f"    and {len(data) - _BYTES_SHOWN} more bytes, which --json shows"
