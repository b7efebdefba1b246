"""JSON through orjson, with the names that Jackson uses and the same annotations as Hessian."""

from functools import partial
from typing import Any

import orjson

from bolt._codec import Codec
from bolt.java import _arrays
from bolt.java._declarations import new_cache
from bolt.java._mismatch import Mismatch, root_of
from bolt.java._records import UNSET_FEATURE
from bolt.java._shapes import shape_of
from bolt.serializers._codecs import ExtensibleCodec
from bolt.serializers._json_forms import compile_shape
from bolt.serializers._json_parse import parse
from bolt.serializers._json_walks import UNSET_KEY, Converter

_MARKS = {_arrays.FEATURE: _arrays.PACKED.encode(), UNSET_FEATURE: UNSET_KEY.encode()}
_NO_FEATURES: frozenset[str] = frozenset()

# Found anew after each declaration, which may add a subclass that has a Decimal.
_needs_digits: dict[Converter, bool] = new_cache()


def json_codec(annotation: Any, max_depth: int) -> Codec:
    shape = shape_of(annotation)
    converter, for_bolt = (compile_shape(shape, each)[0] for each in (False, True))

    def dumps(writer: Converter, value: Any) -> bytes:
        try:
            return orjson.dumps(writer.dump(value, max_depth))
        except orjson.JSONEncodeError as error:
            raise Mismatch(f"JSON cannot hold the value: {error}") from None

    def loads(data: bytes) -> Any:
        if (exact := _needs_digits.get(converter)) is None:
            exact = _needs_digits[converter] = compile_shape(shape, False)[1]
        return converter.load(parse(data, exact=exact), max_depth)

    root = root_of(shape.cls)
    return ExtensibleCodec(partial(dumps, converter), loads, root, partial(dumps, for_bolt), _features_of)


def _features_of(body: bytes) -> frozenset[str]:
    """Text that only looks like one of the marks does no harm: it gets the same body either way."""
    if b"@" not in body:
        return _NO_FEATURES
    return frozenset(feature for feature, mark in _MARKS.items() if mark in body)
