"""JSON through orjson, with the names that Jackson uses and the same annotations as Hessian."""

from typing import Any

import orjson

from bolt._body import Codec
from bolt.java._mismatch import Mismatch, root_of
from bolt.java._shapes import shape_of
from bolt.serializers._codecs import FunctionCodec
from bolt.serializers._json_forms import compile_shape
from bolt.serializers._json_parse import parse


def json_codec(annotation: Any, max_depth: int) -> Codec:
    shape = shape_of(annotation)
    converter, has_decimals = compile_shape(shape)

    def dumps(value: Any) -> bytes:
        try:
            return orjson.dumps(converter.dump(value, max_depth))
        except orjson.JSONEncodeError as error:
            raise Mismatch(f"JSON cannot hold the value: {error}") from None

    def loads(data: bytes) -> Any:
        return converter.load(parse(data, exact=has_decimals), max_depth)

    return FunctionCodec(dumps, loads, root_of(shape.cls))
