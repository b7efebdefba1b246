"""Small inputs that would take unbounded time, memory or stack. A failure here is a hang or a crash."""

import tracemalloc
from dataclasses import dataclass, make_dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import product
from typing import Annotated, Any

import numpy as np
import pydantic
import pytest
from typing_extensions import TypeAliasType

from bolt import java, serializers
from bolt.errors import SerializationError
from bolt.hessian import MAX_DEPTH, dumps, loads

TOO_MUCH_WORK = "far larger than its bytes"
Nest = TypeAliasType("Nest", "list[Nest]")


@dataclass(frozen=True)
class Pair:
    left: "Pair | None"
    right: "Pair | None"


class Rows(pydantic.BaseModel):
    rows: list[list[int]]


def doubled(make, levels=40):
    value = None
    for _ in range(levels):
        value = make(value, value)
    return value


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


def as_set(*members):
    """Written as a Java set, whatever Python could make of its members."""
    return java.TypedList(members, "java.util.HashSet")


def test_depth(travel, dialect):
    assert travel(nested(MAX_DEPTH)) == nested(MAX_DEPTH)
    with pytest.raises(SerializationError, match=r"max_depth \(512\)") as caught:
        travel(nested(MAX_DEPTH + 1))
    assert len(str(caught.value)) < 200
    with pytest.raises(SerializationError, match=r"max_depth \(512\)"):
        loads((b"Vn\x01" if dialect == 3 else b"\x79") * 100_000, dialect=dialect)


def test_depth_in_json():
    codec = serializers.codec_for(serializers.JSON, max_depth=10)
    cycle = []
    cycle.append(cycle)
    for attempt in (lambda: codec.dumps(cycle), lambda: codec.loads(b"[" * 11 + b"]" * 11)):
        with pytest.raises(SerializationError, match="max_depth"):
            attempt()
    with pytest.raises(SerializationError):
        codec.loads(b"[" * 100_000 + b"1" * 20)


@pytest.mark.parametrize(
    ("data", "annotation"),
    [
        (b"Vl\x7f\xff\xff\xff", Any),
        (b"Vl\x00\x00\xff\xff" * 500 + b"N" * 70_000, Any),
        (b"Vt\x00\x05[longl\x7f\xff\xff\xff", np.ndarray),
        (b"OI\x7f\xff\xff\xff", Any),
        (b"O\x91aI\x7f\xff\xff\xff", Any),
    ],
    ids=["list", "nested lists", "array", "class name", "fields"],
)
def test_a_declared_length_takes_no_memory(data, annotation):
    tracemalloc.start()
    try:
        with pytest.raises(SerializationError):
            loads(data, annotation)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_shared_structure_stays_shared(travel):
    lists, pairs = travel(doubled(lambda *two: list(two))), travel(doubled(Pair), Pair)
    assert lists[0] is lists[1]
    assert pairs.left is pairs.right


@pytest.mark.parametrize(
    ("make", "annotation"),
    [
        (lambda *two: list(two), Any),
        (lambda *two: two, Any),
        (lambda *two: two, set[Any]),
        (Pair, set[Pair]),
        (lambda left, right: java.Object("a.Pair", {"left": left, "right": right}), Any),
    ],
)
def test_shared_structure_as_a_key(make, annotation):
    with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
        loads(dumps(as_set(doubled(make), doubled(make))), annotation)


def test_a_key_that_is_deep_through_references():
    chain = [()]
    for _ in range(100_000):
        chain.append((chain[-1],))
    arrived = loads(dumps([chain, as_set(chain[-1])]))
    assert [type(member) for member in arrived[1]] == [java.Key]


def test_colliding_hashes():
    colliding = [number * (2**61 - 1) for number in range(20_000)]
    data = dumps(as_set(*colliding))
    for annotation in (Any, set[java.BigInteger]):
        with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
            loads(data, annotation)
    with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
        serializers.codec_for(serializers.JSON, set[java.BigInteger]).loads(str(colliding).encode())


@pytest.mark.parametrize("offsets", [product((-2, -1, 0), repeat=6), product((-2, -1), repeat=10)])
def test_keys_that_collide_by_nature(offsets):
    grid = dict.fromkeys(offsets, 1)
    for annotation in (Any, dict[tuple[int, ...], int]):
        assert loads(dumps(grid, annotation), annotation) == grid


@pytest.mark.parametrize("make", [int, float, lambda key: key << 32, lambda key: key << 45, Decimal])
@pytest.mark.parametrize("container", [set, dict.fromkeys])
def test_many_regular_numbers_as_keys(make, container):
    keys = container(map(make, range(-30_000, 30_000)))
    assert loads(dumps(keys)) == keys


Permission = make_dataclass("Permission", [(f"field{number}", int) for number in range(10)], frozen=True)


class Grants(pydantic.BaseModel):
    permissions: frozenset[Permission]


def test_many_sets_that_share_their_members(travel):
    shared = [Permission(*range(number, number + 10)) for number in range(30)]
    sets = [set(shared) for _ in range(3000)]
    assert travel(sets, list[set[Permission]]) == sets
    models = [Grants(permissions=shared) for _ in range(3000)]
    assert travel(models, list[Grants]) == models


@dataclass(eq=False)
class Cell:
    id: int
    left: "Cell | None" = None
    right: "Cell | None" = None

    def __hash__(self):
        return hash(self.id)


def test_a_key_costs_only_the_fields_that_its_hash_uses(travel):
    (arrived,) = travel({doubled(partial(Cell, 1))}, set[Cell])
    assert arrived.left is arrived.right


def test_many_fields_that_a_model_converts():
    text = Annotated[str, pydantic.BeforeValidator(lambda value: value or "")]
    row = pydantic.create_model("Row", **dict.fromkeys("abcdefgh", (text, ...)))
    nulls = [java.Object("a.Row", dict.fromkeys("abcdefgh")) for _ in range(20_000)]
    assert loads(dumps(nulls), list[row])[-1].h == ""


def test_errors_cannot_be_made_to_repeat_work():
    value = [["x"] * 1000] * 1000
    for _ in range(200):
        value = [value, [None] * 100]
    with pytest.raises(SerializationError) as caught:
        loads(dumps(value), Nest)
    assert len(caught.value.errors) <= 100


def test_many_ordinary_keys(travel):
    shared = java.Object("a.Region", {"name": "north"})
    value = {java.Object("a.Id", {"number": number, "region": shared}): (number,) for number in range(20_000)}
    assert travel(value) == value


def test_many_references_to_one_small_value(travel):
    moments = [datetime.now(UTC)] * 100_000
    assert travel(moments, list[datetime]) == moments
    empties = travel([java.TypedList([], "java.util.Collections$EmptyList")] * 100_000, Any, list[list[int]])
    assert empties[0] == empties[-1] == []
    assert empties[1] is not empties[2]


def test_converters_cannot_be_made_to_repeat_work():
    words = [java.Int(1)] * 20_000
    numbers = [java.Object("java.math.BigInteger", {"signum": 1, "mag": words}) for _ in range(20_000)]
    with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
        loads(dumps(numbers))
    with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
        loads(dumps(java.Object("a.Rows", {"rows": [words] * 20_000})), Rows)
    with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
        loads(dumps(java.TypedList([java.TypedList(words, "[int")] * 20_000, "[[int")), np.ndarray)


def test_shared_frames_cannot_fill_memory_with_tracebacks():
    frames = [java.StackFrame("a" * 200, "b" * 200, "c" * 200)] * 100
    errors = [java.Throwable("a.Failure", frames=frames) for _ in range(2000)]
    assert loads(dumps(errors[:2]))[1].frames == errors[1].frames
    with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
        loads(dumps(errors))


def test_huge_numbers(travel):
    huge = 1 << 4_000_000
    assert travel(huge) == huge
    assert travel(Decimal("1E+999999999")) == Decimal("1E+999999999")
    for annotation in (int, float, Decimal, str):
        with pytest.raises(SerializationError, match="an int of 4000001 bits"):
            travel(huge, Any, annotation)


@pytest.mark.parametrize("text", ["NaN", "sNaN", "1_0", " 1", "", "1E+" + "9" * 30, "١"])
def test_only_javas_decimals_are_read(travel, text):
    with pytest.raises(SerializationError, match="expected a decimal number"):
        travel(java.Object("java.math.BigDecimal", {"value": text}))


def test_names_on_the_wire_reach_no_module_and_no_file(travel):
    thing = java.Object("antigravity.Fly", {"__class__": 1})
    zone = java.Object("com.caucho.hessian.io.java8.ZoneIdHandle", {"zoneId": "../UTC"})
    assert travel([thing, zone]) == [thing, zone]


def test_a_tiny_body_is_allowed_little_work():
    data = dumps(as_set(doubled(Pair, levels=20)), list[Pair])
    assert len(data) < 200
    with pytest.raises(SerializationError, match=TOO_MUCH_WORK):
        loads(data, set[Pair])


def test_a_shared_row_can_fill_a_table_that_a_model_copies():
    class Table(pydantic.BaseModel):
        rows: list[list[int]]

    rows = [list(range(200))] * 200
    assert loads(dumps(Table.model_construct(rows=rows), Table), Table).rows == rows
