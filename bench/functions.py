"""Work within one process. Each takes a body, and gives a function and the result that it must have."""

import zlib
from functools import partial

import msgspec


def hessian_round_trip(body):
    from bolt.hessian import dumps, loads

    kind = type(body)
    return lambda: loads(dumps(body, type=kind), type=kind), body


def msgpack_round_trip(body):
    encode, decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(type(body)).decode
    return lambda: decode(encode(body)), body


def bolt_crc32(body):
    from bolt._codec import crc32

    return partial(crc32, body), zlib.crc32(body)


def zlib_crc32(body):
    return partial(zlib.crc32, body), zlib.crc32(body)
