"""JSON through orjson, with the names that Jackson uses and the same annotations as Hessian."""

from typing import Any

import orjson

from bolt._codec import Codec
from bolt.java._declarations import new_cache
from bolt.java._mismatch import Mismatch, root_of
from bolt.java._shapes import shape_of
from bolt.serializers._codecs import FunctionCodec
from bolt.serializers._json_forms import compile_shape
from bolt.serializers._json_parse import parse
from bolt.serializers._json_walks import Converter

# Found anew after each declaration, which may add a subclass that has a Decimal.
_needs_digits: dict[Converter, bool] = new_cache()


def json_codec(annotation: Any, max_depth: int, for_bolt: bool) -> Codec:
    shape = shape_of(annotation)
    converter, _ = compile_shape(shape, for_bolt)

    def dumps(value: Any) -> bytes:
        try:
            return orjson.dumps(converter.dump(value, max_depth))
        except orjson.JSONEncodeError as error:
            raise Mismatch(f"JSON cannot hold the value: {error}") from None

    def loads(data: bytes) -> Any:
        if (exact := _needs_digits.get(converter)) is None:
            exact = _needs_digits[converter] = compile_shape(shape, for_bolt)[1]
        return converter.load(parse(data, exact=exact), max_depth)

    return FunctionCodec(dumps, loads, root_of(shape.cls))
