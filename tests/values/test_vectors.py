"""Bytes that sofa-hessian 3.5.2 and 4.0.5 wrote."""

import datetime
import json
import traceback
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest

from bolt import java
from bolt.errors import SerializationError
from bolt.hessian import dumps, loads
from tests.peers.demo import Order, Status, sample_order

LINES = (Path(__file__).parents[1] / "vectors/hessian-vectors.jsonl").read_text().splitlines()
VECTORS = {vector["name"]: vector for vector in map(json.loads, LINES)}
NAMES = {**vars(datetime), "Decimal": Decimal, "UUID": UUID}
# Java writes the same value in other bytes: chunks, cached fields, handles and unordered members.
REWRITTEN = {
    3: {"big integer", "exception with cause"},
    4: {"big integer", "exception with cause", "bytes of 33000", "offset date time", "zoned date time"},
}

pytestmark = pytest.mark.parametrize("dialect", [3, 4])


def wire(name, dialect):
    return bytes.fromhex(VECTORS[name][f"v{dialect}"])


@pytest.mark.parametrize("name", [name for name, vector in VECTORS.items() if vector["python"]])
def test_decodes_to_the_python_value(name, dialect):
    expected = eval(VECTORS[name]["python"], NAMES)
    value = loads(wire(name, dialect), dialect=dialect)
    assert value == expected
    assert isinstance(value, type(expected))
    assert loads(dumps(expected, dialect=dialect), dialect=dialect) == expected


def test_what_was_decoded_encodes_to_javas_bytes(dialect):
    differing = {
        name
        for name in VECTORS
        if dumps(loads(wire(name, dialect), dialect=dialect), dialect=dialect) != wire(name, dialect)
    }
    assert differing == REWRITTEN[dialect]


@pytest.mark.parametrize("items", [2, 10])
def test_order(items, dialect):
    data = wire(f"order with {items} items", dialect)
    assert loads(data, Order, dialect) == sample_order(items)
    assert dumps(sample_order(items), Order, dialect) == data


def test_cycle(dialect):
    node = loads(wire("cycle", dialect), dialect=dialect)
    assert node.class_name == "demo.Node"
    assert node.next is node or node.next.next is node


def test_enums(dialect):
    assert loads(wire("enum twice", dialect), list[Status], dialect) == [Status.PAID, Status.NEW, Status.PAID]
    assert loads(wire("map keyed by enum", dialect), dict[Status, int], dialect) == {Status.PAID: 1}


def test_exception(dialect):
    error = loads(wire("exception with cause", dialect), dialect=dialect)
    assert (error.class_name, error.message) == ("java.lang.IllegalStateException", "outer")
    assert error.frames == (java.StackFrame("demo.Shop", "buy", "Shop.java", 42),)
    assert error.cause.cause is None
    text = "".join(traceback.format_exception(error))
    assert text.index("java.io.IOException: inner") < text.index("IllegalStateException: outer")
    assert text.count("at demo.Shop.buy(Shop.java:42)") == 2


def test_the_wrong_dialect_gives_the_same_value_or_names_the_setting(dialect):
    for name in VECTORS:
        data = wire(name, dialect)
        try:
            value = loads(data, dialect=7 - dialect)
        except SerializationError as error:
            assert f"is in Hessian dialect {dialect}, but this end has dialect={7 - dialect}" in str(error), (
                name
            )
        else:
            assert value == loads(data, dialect=dialect), name


def test_every_truncation_is_an_error(dialect):
    for name in VECTORS:
        data = wire(name, dialect)
        for size in range(0, len(data), len(data) // 200 + 1):
            with pytest.raises(SerializationError):
                loads(data[:size], dialect=dialect)
