"""`python -m fuzz.growth [NAME ...]`: how the readers' time and memory grow with the size of an input.

A fuzzer's inputs are too small to show a quadratic cost. This builds each awkward shape at two sizes, and
compares the cost of a byte. Run it on the ordinary build.
"""

import gc
import logging
import signal
import sys
import tracemalloc
from contextlib import suppress
from functools import partial, reduce
from time import thread_time
from typing import Annotated, Any

import numpy as np
import pydantic

import bolt
from bolt import java
from bolt._codec import Frame, decode_headers, encode_frame, encode_headers
from bolt._sofarpc import wire
from bolt.hessian import dumps, loads
from bolt.serializers import JSON, RAW, SNAPPY, codec_for
from fuzz import envelopes, frames
from fuzz.keys import as_map, crowded
from fuzz.samples import FRAME, Model, Node, Pair, Patch, Tree
from fuzz.wiring import COMMAND_HEARTBEAT, COMMAND_REQUEST, REQUEST

SMALL, LARGE = 2_000, 16_000
MOST_GROWTH = 3  # A quadratic cost gives 8.
NEGLIGIBLE_SECONDS, NEGLIGIBLE_BYTES = 0.005, 100_000
PATIENCE = 30
BLOCKS = codec_for(RAW | SNAPPY, bytes)


class Short(pydantic.BaseModel):
    items: Annotated[list[Any], pydantic.Field(max_length=0)]


def as_set(members):
    return java.TypedList(members, "java.util.HashSet")


def thing(name="a.Thing", **fields):
    return java.Object(name, fields)


def doubled(levels, make=lambda part: thing(left=part, right=part)):
    """Has 2 ** levels leaves when it is walked as a tree."""
    value = None
    for _ in range(levels):
        value = make(value)
    return value


def nested(levels, innermost, wrap):
    return reduce(lambda part, _: wrap(part), range(levels), innermost)


def colliding(count):
    return [number * sys.hash_info.modulus for number in range(count)]


def hessian(value, annotation=Any):
    return partial(loads, type=annotation), dumps(value)


def json(text, annotation=Any):
    return codec_for(JSON, annotation).loads, text.encode()


def stream(data, piece):
    return lambda data: frames.rig.run(frames.read_in_pieces, data, [piece]), data


def request(properties):
    fields = {
        "methodName": "nothing",
        "targetServiceUniqueName": envelopes.SERVICE,
        "requestProps": properties,
    }
    return envelopes.check, bytes([envelopes.REQUESTS, 0, 0, 128, 0]) + dumps(thing(**fields))


def response(value, status=bolt.Status.SUCCESS):
    return envelopes.check, bytes([envelopes.RESPONSES, 0, 0, envelopes.STATUSES.index(status)]) + dumps(
        value
    )


def failed(text):
    return response(thing(wire.RESPONSE_CLASS, isError=True, errorMsg=text, appResponse=None))


def undecoded(text):
    return response(java.Throwable("a.Failure", text), bolt.Status.REQUEST_NOT_DESERIALIZABLE)


def frame(body):
    return encode_frame(Frame(REQUEST, COMMAND_REQUEST, 1, RAW, b"java.lang.String", b"", body))


# Each takes a count, and gives a reader and its input.
SHAPES = {
    "one frame in small pieces": lambda n: stream(frame(bytes(64 * n)), 64),
    "many frames at once": lambda n: stream(encode_frame(Frame(REQUEST, COMMAND_HEARTBEAT, 1)) * n, 22 * n),
    "a frame that never ends": lambda n: stream(frame(bytes(1 << 24))[: 64 * n], 1024),
    "many headers": lambda n: (decode_headers, encode_headers({str(each): "" for each in range(n)})),
    "a Snappy block": lambda n: (BLOCKS.loads, BLOCKS.dumps(bytes(512 * n))),
    "empty lists": lambda n: hessian([[] for _ in range(n)]),
    "empty sets": lambda n: hessian([java.TypedSet((), "java.util.TreeSet") for _ in range(n)]),
    "lists that declare the rest": lambda n: (loads, (b"Vl" + (8 * n).to_bytes(4)) * 400 + b"N" * 8 * n),
    "a string in chunks": lambda n: (loads, b"s\0\1a" * 8 * n + "\1é".encode()),
    "many classes": lambda n: hessian([thing(f"a.C{each}", a=1) for each in range(n)]),
    "a field name again and again": lambda n: (
        loads,
        b"O\x91aI" + n.to_bytes(4) + b"\2ff" * n + b"o\x90" + b"N" * n,
    ),
    "a long class name": lambda n: hessian([thing("a" * n) for _ in range(n)], list[Node]),
    "a long type name": lambda n: hessian([java.TypedList((), "java." + "a" * n) for _ in range(n)]),
    "a long field name in keys": lambda n: hessian(as_set(thing(**{"f" * n: each}) for each in range(n))),
    "one large key many times": lambda n: hessian(as_set([tuple(range(n))] * n)),
    "one large list in many keys": lambda n: hessian(
        as_set(zip([list(range(n))] * n, range(n), strict=True))
    ),
    "equal objects as keys": lambda n: hessian(as_set(thing(a=1) for _ in range(n))),
    "a key that doubles": lambda n: hessian(as_set(doubled(2 * n.bit_length()) for _ in range(2))),
    "a typed key that doubles": lambda n: hessian(
        as_set([doubled(2 * n.bit_length(), lambda p: Pair(p, p))]), set[Pair]
    ),
    "equal hashes": lambda n: hessian(as_set(colliding(n))),
    "equal hashes, typed": lambda n: hessian(as_set(colliding(n)), set[java.BigInteger]),
    "keys that probe the same slots": lambda n: (loads, as_map(crowded(8 * n))),
    "floats that probe the same slots": lambda n: (loads, as_map(map(float, crowded(8 * n)))),
    "shared rows, typed": lambda n: hessian([list(range(n))] * n, list[list[float]]),
    "shared rows for pydantic": lambda n: hessian(thing(rows=[list(range(n))] * n), Model),
    "shared rows for numpy": lambda n: hessian(
        java.TypedList([java.TypedList(range(n), "[long")] * n, "[[long"), np.ndarray
    ),
    "a refused value that doubles": lambda n: hessian(thing(items=[doubled(2 * n.bit_length())]), Short),
    "errors under many levels": lambda n: hessian(nested(200, ["text"] * n, lambda part: [part, None]), Tree),
    "maps for objects, many levels deep": lambda n: hessian(
        nested(200, {"other": [None] * n}, lambda part: {"next": part}), Node
    ),
    "fields that pydantic converts": lambda n: hessian([{"count": "2"} for _ in range(n)], list[Patch]),
    "a huge integer": lambda n: hessian(1 << 256 * n, java.BigInteger),
    "a huge decimal as a key": lambda n: hessian(as_set([thing("java.math.BigDecimal", value="7" * 64 * n)])),
    "shared stack traces": lambda n: hessian(
        [thing("a.E", **trace) for trace in [{"detailMessage": "", "stackTrace": [FRAME] * n}] * n]
    ),
    "a huge JSON integer": lambda n: json("7" * 64 * n),
    "equal hashes in JSON": lambda n: json(str(colliding(n)), set[java.BigInteger]),
    "many JSON objects": lambda n: json(f"[{','.join(['{}'] * n)}]", list[Node]),
    "properties under a long key": lambda n: request(
        {"k" * (n // 4): dict.fromkeys(map(str, range(n // 4)), "")}
    ),
    "a property key that doubles": lambda n: request({doubled(2 * n.bit_length()): "value"}),
    "an error text that doubles": lambda n: failed(doubled(2 * n.bit_length())),
    "an error code again and again": lambda n: undecoded("RPC-020050014: " * (n // 4)),
    "an error code before many brackets": lambda n: undecoded("RPC-020050014: " + "].[" * n),
}


class OutOfPatience(BaseException):
    pass


def give_up(*_):
    raise OutOfPatience


def read(reader, data):
    started = thread_time()
    with suppress(bolt.SerializationError):
        reader(data)
    return thread_time() - started


def measure(reader, data):
    """The size of the input, the seconds of CPU time, and the peak of allocated bytes."""
    seconds = min(read(reader, data) for _ in range(2))
    tracemalloc.start()
    try:
        read(reader, data)
        return len(data), seconds, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def is_linear(name):
    gc.collect()
    signal.setitimer(signal.ITIMER_PROF, PATIENCE, 0.1)
    try:
        small, large = (measure(*SHAPES[name](count)) for count in (SMALL, LARGE))
    except OutOfPatience:
        print(f"{name:36} took over {PATIENCE} s  FAILED")
        return False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    size, seconds, peak = large
    slower, larger = (large[part] / small[part] / (size / small[0]) for part in (1, 2))
    passed = (slower < MOST_GROWTH or seconds < NEGLIGIBLE_SECONDS) and (
        larger < MOST_GROWTH or peak < NEGLIGIBLE_BYTES
    )
    print(
        f"{name:36} {size:9,} bytes {1e9 * seconds / size:7.0f} ns a byte (x{slower:.1f})"
        f" {peak / size:6.0f} bytes a byte (x{larger:.1f}){'' if passed else '  FAILED'}"
    )
    return passed


if __name__ == "__main__":
    logging.disable()
    gc.disable()  # When a full collection falls is chance, and would hide the trend.
    signal.signal(signal.SIGPROF, give_up)
    sys.exit(sum(not is_linear(name) for name in sys.argv[1:] or SHAPES))
