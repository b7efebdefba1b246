"""Values through Java's own reader and writer, in both dialects."""

import traceback
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings

from bolt import java
from bolt.errors import SerializationError
from tests.values.mirror import Shape
from tests.values.strategies import seeded, typed_values

SHANGHAI = ZoneInfo("Asia/Shanghai")


@settings(seeded, max_examples=300)
@given(typed=typed_values)
def test_generated_values(mirror, typed):
    case, value = typed
    assert mirror.echo(value, case.annotation, case.outline(value)) == value


def test_text(mirror):
    texts = [{"😀": "😀"}, "a\ud83d", "\0", *("蚂" * length + "😀好" for length in range(32764, 32771))]
    assert mirror.echo(texts) == texts


def test_untyped_values_have_the_class_of_their_python_type(mirror):
    for value, classes in [
        ([0, 2**40], "ArrayList(Long)"),
        ((java.Int(1), 2**64), "ArrayList(BigInteger,Integer)"),
        (frozenset({1.0}), "HashSet(Double)"),
        (time(1, 2, 3, 4), "LocalTime"),
        (SHANGHAI, "ZoneId"),
    ]:
        assert list_of(mirror.echo(value, classes=classes)) == list_of(value)


def list_of(value):
    return list(value) if isinstance(value, tuple) else value


def test_a_map_whose_first_key_is_true(mirror):
    assert mirror.text({True: 1}) == "{true=1}"
    assert mirror.echo({True: 1}) == {True: 1}


def test_narrow_numbers_keep_their_class_where_the_dialect_can_say_it(mirror):
    classes = "ArrayList(Double,Integer)" if mirror.dialect == 3 else "ArrayList(Byte,Float,Short)"
    value = java.Byte(1), java.Short(1), java.Float(0.5)
    assert mirror.echo(list(value), classes=classes) == list(value)
    assert mirror.echo(value, tuple[java.Byte, java.Short, java.Float], classes) == value


def test_numpy(mirror):
    for dtype, name in [
        ("?", "boolean"),
        ("i2", "short"),
        ("i4", "int"),
        ("i8", "long"),
        ("f4", "float"),
        ("f8", "double"),
    ]:
        array = (np.arange(600).reshape(2, 300) / 7).astype(dtype)
        np.testing.assert_array_equal(
            mirror.echo(array, np.ndarray, f"{name}[][]({name}[])"), array, strict=True
        )


@pytest.mark.parametrize("year", [1900, 2024, 2296])
def test_times(mirror, year):
    moment = datetime(year, 7, 1, 8, 30, 15, 123000, SHANGHAI)
    assert mirror.echo(moment, java.Date, "Date") == moment
    assert mirror.echo(moment).tzinfo is SHANGHAI
    assert mirror.text(moment) == f"{moment.isoformat(timespec='milliseconds')}[Asia/Shanghai]"
    assert datetime.fromisoformat(mirror.text(moment, java.Instant)) == moment
    assert mirror.text(moment.replace(tzinfo=None)) == f"{year}-07-01T08:30:15.123"


def test_a_year_that_python_lacks(mirror):
    with pytest.raises(SerializationError, match="outside Python's years"):
        mirror.sample("farFuture", date)


def test_the_jdks_values(mirror):
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    values = mirror.sample("jdkValues")
    assert values[:9] == [
        10,
        *(epoch + timedelta(seconds=seconds) for seconds in (86400, 1, 0.005, -0.000001)),
        time(1, 2, 3, tzinfo=timezone(-timedelta(hours=3.5))),
        datetime(2024, 2, 29, 1, 2, 3, tzinfo=UTC),
        timezone(timedelta(hours=8)),
        SHANGHAI,
    ]
    assert values[14:] == [[1], {"a"}, {1: 2}, [1, None], [epoch], [1.5], [b"\1"], epoch + timedelta(days=1)]


@pytest.mark.parametrize("name", ["jdkValues", "account", "premium", "twinMaps", "awkwardKeys", "declined"])
def test_what_came_without_annotations_goes_back_as_the_same_classes(mirror, name):
    mirror.echo(mirror.sample(name), classes=mirror.classes(name))


def test_maps_lose_no_entry(mirror):
    entries = mirror.sample("awkwardKeys")
    assert len(entries) == len(mirror.echo(entries)) == 13
    assert entries[1, (2,)] == "value 10"
    assert entries[frozenset({3})] == "value 11"
    assert mirror.sample("twinMaps") == [{"a": 1}, {"b": 2, "c": 3}]


def test_a_set_of_objects_that_point_back(mirror):
    parent = mirror.echo(mirror.sample("family"))
    children = [child.value if isinstance(child, java.Key) else child for child in parent.children]
    assert [child.parent is parent for child in children] == [True] * 3


@dataclass
class Tag:
    name: str


@dataclass
class Account:
    visits: java.Int
    level: java.Short
    flags: java.Byte
    ratio: java.Float
    grade: java.Char
    boxedLevel: java.Short | None
    balance: float | None
    opened: datetime
    tags: dict[java.Long, Tag]
    aliases: list[str]
    more: list[Tag]
    shape: Shape


@pytest.mark.parametrize("name", ["account", "premium"])
def test_get_modify_and_save_erases_nothing(mirror, name):
    account = mirror.sample(name, Account)
    opened = datetime(2023, 11, 14, 22, 13, 20, 123000, UTC)
    assert account == Account(3, 300, -3, 0.5, "A", 7, None, opened, {7: Tag("x")}, [], [], Shape.PLAIN)
    account.aliases.append("Countess")
    assert account.more == []
    account.visits += 1
    saved = mirror.echo(account)
    assert (saved.class_name, saved.visits) == (f"values.Samples${name.title()}", 4)
    assert (saved.ownerName, saved.scores, saved.history, saved.balance) == ("Ada", [1, 5000], [1, 2], None)
    assert [type(score) for score in saved.scores] == [java.Int] * 2


def test_an_enum_constant_with_a_body(mirror):
    assert mirror.sample("fancy") is Shape.FANCY
    assert mirror.text(Shape.FANCY) == "fancy"


def test_a_java_exception(mirror):
    error = mirror.sample("declined")
    assert (error.class_name, error.message, error.fields) == (
        "values.Samples$Declined",
        "no funds",
        {"errorCode": 51},
    )
    assert (str(error.cause), error.cause.cause) == ("java.io.IOException: ledger is down", None)
    assert "at values.Samples.declined(Samples.java:" in "".join(traceback.format_exception(error))
    assert mirror.text(error) == "declined 51: no funds"
    assert mirror.echo(error).frames == error.frames


def test_a_python_exception(mirror):
    assert mirror.text(ValueError("坏 input")) == "java.lang.RuntimeException: ValueError: 坏 input"
    wrapped = java.Throwable("com.alipay.remoting.rpc.exception.RpcServerException", "failed", KeyError(1))
    assert mirror.echo(wrapped, classes="RpcServerException(RuntimeException)").cause.message == "KeyError: 1"
