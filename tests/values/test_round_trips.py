"""Between Python peers a value arrives equal, or the call fails."""

import copy
import math
import pickle
from collections import OrderedDict, deque
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolt import java, serializers
from bolt.errors import SerializationError
from bolt.hessian import dumps, loads
from tests.peers.demo import Order, sample_order
from tests.values.strategies import seeded, typed_values, untyped_values


@settings(seeded, max_examples=200)
@given(value=untyped_values)
def test_untyped(travel, value):
    arrived = travel(value)
    assert arrived == value
    assert pickle.loads(pickle.dumps(arrived)) == value


@settings(seeded, max_examples=200)
@given(typed=typed_values)
def test_typed(any_travel, typed):
    case, value = typed
    assert any_travel(value, case.annotation) == value


@seeded
@given(value=untyped_values)
def test_untyped_json_arrives_equal_or_fails(value):
    codec = serializers.codec_for(serializers.JSON)
    with suppress(SerializationError):
        assert codec.loads(codec.dumps(value)) == value or "Item(" in repr(value)


@settings(seeded, max_examples=500)
@given(changes=st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=3))
def test_damaged_bytes_give_a_value_or_a_serialization_error(dialect, changes):
    value = [sample_order(2), datetime(2024, 1, 1, tzinfo=UTC), {(1, 2): {3}}, ValueError("x"), 2**70, "蚂😀"]
    data = bytearray(dumps(value, dialect=dialect))
    for position, byte in changes:
        data[position % len(data)] = byte
    for annotation in (object, tuple[Order, datetime, dict[tuple[int, int], set[int]], Exception, int, str]):
        with suppress(SerializationError):
            loads(data, annotation, dialect)


@pytest.mark.parametrize("filler", ["a", "é", "蚂", "😀"])
def test_text_around_every_length_limit(travel, filler):
    for length in (31, 32, 255, 257, 1023, 1024, 16383, 16384, 32767, 32768, 32769, 65536, 100_000):
        for text in (filler * length, filler * length + "😀z", "\ud800" + filler * length):
            assert travel(text) == text
            assert travel([text]) == [text]


def test_binary_around_every_length_limit(travel):
    for length in (0, 15, 16, 1023, 1024, 32768, 32769, 65536, 1 << 20):
        data = (bytes(range(251)) * (length // 251 + 1))[:length]
        assert travel(data) == travel(bytearray(data)) == travel(memoryview(data)) == data
    assert travel(memoryview(b"abcd")[::2]) == b"ac"


def test_unusual_floats(travel):
    assert math.copysign(1, travel(-0.0)) == -1
    assert math.isnan(travel(math.nan))


@seeded
@given(moment=st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30), timezones=st.just(UTC)))
def test_a_date_is_rounded_down_to_milliseconds(travel, moment):
    assert travel(moment, java.Date) == moment - timedelta(microseconds=moment.microsecond % 1000)


@pytest.mark.parametrize(("month", "day", "fold"), [(7, 1, 0), (10, 27, 0), (10, 27, 1), (3, 31, 0)])
def test_zones_keep_the_clock_and_the_offset(travel, month, day, fold):
    moment = datetime(2024, month, day, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=fold)
    arrived = travel(moment)
    assert arrived.isoformat() == moment.isoformat()
    assert arrived == moment


def test_sharing_and_cycles(travel):
    shared, mapping, thing = [1], {}, java.Object("a.Thing")
    mapping["self"], thing["self"] = mapping, thing
    value = [shared, shared, mapping, thing, [[[] for _ in range(70_000)], shared]]
    value += [value, value[4][0][-1], value[4][0][300]]
    arrived = travel(value)
    assert arrived[0] is arrived[1] is arrived[4][1]
    assert arrived[2]["self"] is arrived[2]
    assert arrived[3].self is arrived[3]
    assert arrived[5] is arrived
    assert arrived[6] is arrived[4][0][-1]
    assert arrived[7] is arrived[4][0][300]


def test_many_classes(travel):
    things = [java.Object(f"a.Thing{number}", {"number": number}) for number in range(100)] * 2
    assert travel(things) == things


def test_other_containers(any_travel):
    for value, annotation in [
        (deque([1]), deque[int]),
        (OrderedDict(b=1, a=2), OrderedDict[str, int]),
        (frozenset({(1, "a")}), frozenset[tuple[int, str]]),
    ]:
        arrived = any_travel(value, annotation)
        assert (type(arrived), arrived) == (type(value), value)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [object()]}, r"value\['a'\]\[0\]: builtins.object has no Java type"),
        (deque(), "deque has no Java type"),
        (Decimal("NaN"), "cannot hold NaN"),
        ("\ud83d\ude00", "would arrive as one character"),
        (java.Int(2**31), "from -2147483648 to 2147483647, got int 2147483648"),
        (java.Object("a.Thing", {1: 2}), "must be a str"),
    ],
)
def test_what_cannot_arrive_equal_is_refused(value, message):
    with pytest.raises(SerializationError, match=message):
        dumps(value)


def test_an_ordered_set_keeps_its_order(travel):
    members = [3000, "b", 1000, (1, 2), "a", 2000]
    arrived = travel(java.TypedList(members, "java.util.LinkedHashSet"))
    assert arrived == set(members)
    for same in (arrived, travel(arrived), copy.deepcopy(arrived), pickle.loads(pickle.dumps(arrived))):
        assert (list(same), same.type_name) == (members, "java.util.LinkedHashSet")
    arrived ^= {"b", 0}
    assert list(arrived) == [3000, 1000, (1, 2), "a", 2000, 0]
