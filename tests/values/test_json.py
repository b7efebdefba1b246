import copy
import json
import math
from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bolt import java
from bolt.errors import SerializationError
from bolt.serializers import JSON, codec_for
from tests.peers.demo import Order, Status, sample_order
from tests.values.strategies import decimals, floats, seeded


@dataclass
class Bill:
    total: Decimal
    note: Any = None
    parts: list[Decimal] = field(default_factory=list)


def test_json_is_what_jackson_reads():
    assert codec_for(JSON, Order).dumps(sample_order(1)).decode() == (
        '{"id":9007199254740993,"customer":"Ada 张伟","status":"PAID","total":1234.50,'
        '"created":1700000000123,"items":[{"sku":"SKU-1000","quantity":1,"price":9.99,"gift":true}],'
        '"tags":{"channel":"web"}}'
    )


def test_json_keeps_every_digit():
    for value in (2**64, -(2**63) - 1, [10**40, 0.1]):
        assert repr(codec_for(JSON).loads(codec_for(JSON).dumps(value))) == repr(value)
    assert str(codec_for(JSON, Decimal).loads(b"0.10000000000000000000010")) == "0.10000000000000000000010"


@pytest.mark.parametrize(
    ("value", "annotation", "message"),
    [
        ({"a": [math.nan]}, Any, r"value\['a'\]\[0\]: JSON has no nan"),
        (math.inf, float, "JSON has no inf"),
        ({1: 2}, Any, "expected a str key"),
        ({1: 2}, dict[int | str, int], "would not arrive equal"),
        (b"", Any, "or an annotation"),
        (datetime(2024, 1, 1), str | datetime, "would arrive as another member"),
        ("\ud800", str, "JSON cannot hold"),
    ],
)
def test_json_changes_nothing_in_silence(value, annotation, message):
    with pytest.raises(SerializationError, match=message):
        codec_for(JSON, annotation).dumps(value)


@pytest.mark.parametrize("body", [b"", b"{", b"NaN", b"1e999", b"[NaN,10000000000000000000]", b"1" * 100_000])
def test_bad_json(body):
    with pytest.raises(SerializationError, match="not valid JSON"):
        codec_for(JSON).loads(body)


@pytest.mark.parametrize("annotation", [float, java.Float])
def test_a_json_number_too_large_for_a_float_is_refused_beside_a_decimal(annotation):
    with pytest.raises(SerializationError, match="JSON has no inf"):
        codec_for(JSON, tuple[annotation, Decimal]).loads(b"[1e999, 1]")


@pytest.mark.parametrize("number", [2**63 - 1, -(2**63), -(2**63) - 1, 2**64 - 1, 2**64, -(10**19)])
def test_an_integer_keeps_its_digits_wherever_it_stands(number):
    for indent in range(40):
        assert repr(codec_for(JSON).loads(f"{' ' * indent}{number}".encode())) == repr(number)


notes = st.recursive(
    st.none() | st.booleans() | st.integers() | floats | st.text('\\":-.e1蚂'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('\\":1'), inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(note=notes, total=decimals, indent=st.sampled_from([None, 1]))
def test_a_decimal_keeps_its_digits_after_any_value(note, total, indent):
    body = f'{{"note": {json.dumps(note, indent=indent)}, "total": {total}, "parts": [1.0, 1.00]}}'
    bill = codec_for(JSON, Bill).loads(body.encode())
    assert repr((bill.note, bill.parts)) == repr((note, [Decimal("1.0"), Decimal("1.00")]))
    assert bill.total == total
    assert bill.total.as_tuple().exponent == total.as_tuple().exponent


@pytest.mark.parametrize(
    ("body", "total"),
    [
        (b'{"total": 1.0, "total": 2.50}', "2.50"),
        (b'{"total": "x", "note": 1.0, "total": 2.50}', "2.50"),
        (b'{"note": {"a": 1.0, "a": null}, "total": 2.50}', "2.50"),
        (b'{"total": 1e999}', "1E+999"),
    ],
)
def test_a_decimal_keeps_its_digits_in_an_odd_body(body, total):
    assert str(codec_for(JSON, Bill).loads(body).total) == total


def test_encoding_leaves_the_value_as_it_was():
    value = {"a": [None, Status.NEW], "b": [Status.PAID], "c": []}
    before = copy.deepcopy(value)
    codec = codec_for(JSON, dict[str, list[Status | None]])
    assert codec.dumps(value) == codec.dumps(OrderedDict(value)) == b'{"a":[null,"NEW"],"b":["PAID"],"c":[]}'
    assert value == before


@pytest.mark.parametrize(
    ("body", "annotation", "message"),
    [
        (b'{"total": 1, "parts": [1, true]}', Bill, r"^bill\.parts\[1\]: expected a finite Decimal"),
        (b'{"note": 1}', Bill, "^bill: the field 'total' is missing"),
        (b'{"1": 1, " 1": 2}', dict[int, int], "int 1 equals an earlier one"),
        (b'{"300": 1}', dict[java.Byte, int], "from -128 to 127"),
        (b"[1, 1]", set[int], "int 1 equals an earlier one"),
        (b"[1]", tuple[int, int], "got 1 items"),
    ],
)
def test_a_body_that_does_not_fit(body, annotation, message):
    with pytest.raises(SerializationError, match=message):
        codec_for(JSON, annotation).loads(body)


def test_a_cycle_is_refused_under_any_max_depth():
    cycle = []
    cycle.append(cycle)
    with pytest.raises(SerializationError, match="RecursionError"):
        codec_for(JSON, max_depth=10**9).dumps(cycle)


def test_a_subclass_that_is_declared_later_keeps_its_decimals():
    @dataclass
    class Payment:
        payer: str

    codec = codec_for(JSON, list[Payment])
    assert codec.loads(b'[{"payer": "Ada"}]') == [Payment("Ada")]

    @java.named("late.Card")
    @dataclass
    class Card(Payment):
        fee: Decimal

    assert str(codec.loads(codec.dumps([Card("Ada", Decimal("0.10"))]))[0].fee) == "0.10"
