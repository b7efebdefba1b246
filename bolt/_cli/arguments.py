"""The arguments of a call, as they are typed on the command line."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from bolt import java
from bolt.java._mismatch import public_error
from bolt.java._shapes import ANY, Shape
from bolt.serializers._json_forms import UNTYPED
from bolt.serializers._json_parse import Exact
from bolt.serializers._json_tagged import MAX_DEPTH, NOT_FINITE, from_tagged


class Argument:
    """JSON, a bare word, `@FILE`, or `@-` for standard input."""

    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._word: str | None = None
        self._problem: str | None = None
        if text.startswith("@") and text != "@":
            source = sys.stdin.buffer.read() if text == "@-" else Path(text[1:]).expanduser().read_bytes()
            try:
                self._document = _parse(source)
            except ValueError as error:
                raise ValueError(f"{name}: {text} is not JSON: {error}") from None
            return
        self._word = self._document = text
        try:
            if text not in NOT_FINITE:
                self._document = _parse(text)
        except ValueError as error:
            if text.lstrip().startswith(("{", "[", '"')):
                self._problem = f"{name} is not JSON: {error}"

    def value(self, shape: Shape = ANY, *, classes: bool = True) -> Any:
        """Without `classes`, the document is taken as it stands."""
        document = self._document
        if self._word is not None and shape.cls in (str, java.Char) and not isinstance(document, str | None):
            document = self._word
        elif self._problem and shape.cls is not str:
            raise ValueError(self._problem)
        try:
            return from_tagged(document, shape) if classes else UNTYPED.load(document, MAX_DEPTH)
        except Exception as error:
            raise ValueError(str(public_error(error, self._name))) from None


def _parse(source: str | bytes) -> Any:
    try:
        return json.loads(source, parse_float=Exact, object_pairs_hook=_object)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} comes twice")
    return found
