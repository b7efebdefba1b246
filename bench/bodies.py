"""The values that are echoed.

Each is made from a number. No two callers share one, so a reply that reaches the wrong caller is noticed, and
hashing spreads them.
"""

import random
from dataclasses import dataclass, make_dataclass
from datetime import timedelta
from functools import cache


def make(name, number=0):
    """`name` is a function of this module, perhaps with a size: "blob" or "blob 1000"."""
    function, *size = name.split()
    return globals()[function](number, *map(int, size))


def annotation_of(body):
    if hasattr(body, "dtype"):
        from numpy.typing import NDArray

        return NDArray[body.dtype.type]
    return list[type(body[0])] if isinstance(body, list) else type(body)


def text(number):
    """128 bytes of ASCII and Chinese, in UTF-8."""
    return f"{number:08}" + "Order paid, 订单已经支付" * 4


def text_as_bytes(number):
    return text(number).encode()


def tensor(number):
    import numpy as np

    return np.random.default_rng(number).standard_normal((3, 224, 224), np.float32)


def tensor_as_bytes(number):
    return tensor(number).tobytes()


def image(number):
    import numpy as np

    return np.random.default_rng(number).integers(256, size=(1080, 1920, 3), dtype=np.uint8)


def image_as_bytes(number):
    return image(number).tobytes()


def chinese(number, size):
    return f"{number:05}" + "蚂蚁金服，" * (size // 5 - 1)


def emoji(number, size):
    return f"{number:05}" + "ok 😀好" * (size // 5 - 1)


def blob(number, size=1 << 20):
    return random.Random(number).randbytes(size)


def order(number, items=10):
    from tests.peers.demo import sample_order  # Imports bolt, which most peers' processes do without.

    sample = sample_order(items)
    sample.id += number
    sample.customer += str(number or "")
    sample.total += number
    sample.created += timedelta(seconds=number)
    for item in sample.items:
        item.sku = f"SKU-{int(item.sku.removeprefix('SKU-')) + number}"
        item.price += number
    return sample


def objects(number, count):
    return order(number, count).items


def dicts(number, count):
    return [vars(item) for item in objects(number, count)]


def message(number):
    from google.protobuf.wrappers_pb2 import StringValue

    return StringValue(value=text(number))


@dataclass
class Link:
    value: int
    next: "Link | None"


def deep(number, depth):
    return Link(number, deep(number, depth - 1) if depth > 1 else None)


@cache
def _wide_class(fields):
    return make_dataclass("Wide", [(f"field{number}", int) for number in range(fields)])


def wide(number, fields):
    return _wide_class(fields)(*range(number, number + fields))
