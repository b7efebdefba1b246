"""Hessian on its own. The group "order" holds msgspec's time for the same dataclasses."""

from typing import Any

import msgspec
import numpy as np
import pytest
from numpy.typing import NDArray

from bench import bodies
from bolt import serializers
from tests.peers.demo import Item, Order, sample_order

ITEMS = [Item(f"SKU-{n}", n, n / 7, n % 2 == 0) for n in range(100_000)]
WIDE = bodies.make("wide 500")
VALUES = {
    "128 characters": ("x" * 128, Any),
    "1 MiB of bytes": (bytes(1 << 20), Any),
    "1 MiB of ASCII": ("x" * (1 << 20), Any),
    "100,000 Chinese characters": ("蚂蚁金服，" * 20_000, Any),
    "100,000 characters with emoji": ("ok 😀好" * 20_000, Any),
    "100,000 objects": (ITEMS, list[Item]),
    "100,000 dicts": ([vars(Item("SKU", n, 0.5, True)) for n in range(100_000)], Any),
    "500 fields": (WIDE, type(WIDE)),
    "200 levels": (bodies.make("deep 200"), bodies.Link),
    "1,000,000 doubles": (np.random.default_rng(0).random(1_000_000), NDArray[np.float64]),
    "1,000,000 ints": (np.arange(1_000_000, dtype=np.int32), NDArray[np.int32]),
}


@pytest.mark.parametrize("name", VALUES)
def test_encode(benchmark, name):
    value, annotation = VALUES[name]
    assert benchmark(serializers.codec_for(serializers.HESSIAN, annotation).dumps, value)


@pytest.mark.parametrize("name", VALUES)
def test_decode(benchmark, name):
    value, annotation = VALUES[name]
    codec = serializers.codec_for(serializers.HESSIAN, annotation)
    assert np.all(benchmark(codec.loads, codec.dumps(value)) == value)


@pytest.mark.benchmark(group="order")
@pytest.mark.parametrize("dialect", [3, 4])
def test_order(benchmark, dialect):
    codec = serializers.codec_for(serializers.HESSIAN, Order, dialect=dialect)
    round_trip(benchmark, codec.dumps, codec.loads)


@pytest.mark.benchmark(group="order")
def test_order_with_msgspec(benchmark):
    round_trip(benchmark, msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Order).decode)


def round_trip(benchmark, encode, decode):
    value = sample_order(items=10)
    assert benchmark(lambda: decode(encode(value))) == value
