"""Work within one process. Each takes a body, and gives a function and the result that it must have."""

import zlib
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import msgspec

from bolt.hessian import dumps, loads
from tests.peers.demo import Item, Order


def hessian_round_trip(body):
    kind = type(body)
    return lambda: loads(dumps(body, type=kind), type=kind), body


def msgpack_round_trip(body):
    """msgspec takes `java.Int` and `java.Date` for unknown classes, so those fields are annotated anew."""

    @dataclass
    class PlainItem(Item):
        quantity: int

    @dataclass
    class PlainOrder(Order):
        created: datetime
        items: list[PlainItem]

    encode, decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(PlainOrder).decode
    order = PlainOrder(**vars(body) | {"items": [PlainItem(**vars(item)) for item in body.items]})
    return lambda: decode(encode(order)), order


def bolt_crc32(body):
    from bolt._codec import crc32

    return partial(crc32, body), zlib.crc32(body)


def zlib_crc32(body):
    return partial(zlib.crc32, body), zlib.crc32(body)
