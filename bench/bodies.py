"""What the calls carry. The Java peer's `bench.EchoClient` has `text`, `blob` and `order` too.

Each caller has a body of its own, so a reply that reaches the wrong one is noticed, and hashing spreads them.
"""

import random
from dataclasses import dataclass, make_dataclass
from functools import cache


def make(name, caller=0):
    """`name` is a function of this module, perhaps with a size: "blob" or "blob 1000"."""
    function, *size = name.split()
    return globals()[function](caller, *map(int, size))


def annotation_of(body):
    return list[type(body[0])] if isinstance(body, list) else type(body)


def text(caller, size=128):
    return f"{caller:0{size}}"


def text_as_bytes(caller):
    return text(caller).encode()


def chinese(caller, size):
    return f"{caller:05}" + "蚂蚁金服，" * (size // 5 - 1)


def emoji(caller, size):
    return f"{caller:05}" + "ok 😀好" * (size // 5 - 1)


def blob(caller, size=1 << 20):
    return random.Random(caller).randbytes(size)


def order(caller, items=10):
    from tests.peers.demo import sample_order  # Imports bolt, which most peers' processes do without.

    sample = sample_order(items)
    sample.id += caller
    return sample


def objects(caller, count):
    return order(caller, count).items


def dicts(caller, count):
    return [vars(item) for item in objects(caller, count)]


def message(caller):
    from google.protobuf.wrappers_pb2 import StringValue

    return StringValue(value=text(caller))


@dataclass
class Link:
    value: int
    next: "Link | None"


def deep(caller, depth):
    return Link(caller, deep(caller, depth - 1) if depth > 1 else None)


@cache
def _wide_class(fields):
    return make_dataclass("Wide", [(f"field{number}", int) for number in range(fields)])


def wide(caller, fields):
    return _wide_class(fields)(*range(caller, caller + fields))
