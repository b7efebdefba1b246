"""Work within one process. Each takes a body, and gives a function and the result that it must have."""

import zlib
from functools import partial

import msgspec

from bolt._codec import crc32
from bolt.hessian import dumps, loads


def hessian_round_trip(body):
    kind = type(body)
    return lambda: loads(dumps(body, type=kind), type=kind), body


def msgpack_round_trip(body):
    encode, decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(type(body)).decode
    return lambda: decode(encode(body)), body


def bolt_crc32(body):
    return partial(crc32, body), zlib.crc32(body)


def zlib_crc32(body):
    return partial(zlib.crc32, body), zlib.crc32(body)
