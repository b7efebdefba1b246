"""Generated values, and annotations with values that fit them."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from bolt import java
from tests.peers.demo import Item, Status

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def integers(bits):
    return st.integers(-(1 << bits - 1), (1 << bits - 1) - 1)


floats = st.floats(allow_nan=False, allow_infinity=False)
decimals = st.decimals(allow_nan=False, allow_infinity=False)
offsets = st.integers(-18 * 60, 18 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
aware = st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=offsets)
milliseconds = aware.map(lambda moment: moment.replace(microsecond=moment.microsecond // 1000 * 1000))
items = st.builds(Item, st.text(), integers(32), floats, st.booleans())


class Case(NamedTuple):
    """An annotation, its values, and the classes that Java makes of one."""

    annotation: Any
    values: st.SearchStrategy
    outline: Any


def scalar(annotation, values, java_class):
    return Case(annotation, values, lambda _: java_class)


KEYS = [
    scalar(bool, st.booleans(), "Boolean"),
    scalar(int, integers(64), "Long"),
    scalar(java.Int, integers(32), "Integer"),
    scalar(java.BigInteger, st.integers() | integers(300), "BigInteger"),
    scalar(str, st.text(), "String"),
    scalar(UUID, st.uuids(), "UUID"),
    scalar(Status, st.sampled_from(Status), "Status"),
    scalar(date, st.dates(), "LocalDate"),
]
SCALARS = [
    *KEYS,
    scalar(float, floats, "Double"),
    scalar(bytes, st.binary(), "byte[]"),
    scalar(Decimal, decimals, "BigDecimal"),
    scalar(timedelta, st.timedeltas(), "Duration"),
    scalar(datetime, st.datetimes(), "LocalDateTime"),
    scalar(datetime, aware, "ZonedDateTime"),
    scalar(java.Date, milliseconds, "Date"),
    scalar(java.Instant, aware.map(lambda moment: moment.astimezone(UTC)), "Instant"),
    scalar(java.OffsetDateTime, aware, "OffsetDateTime"),
    scalar(Item, items, "Item"),
    scalar(java.Array[java.Int], st.lists(integers(32)), "int[]"),
    scalar(java.Array[java.Short], st.lists(integers(16)), "short[]"),
    scalar(java.Array[java.Byte], st.lists(integers(8)), "byte[]"),
    scalar(java.Array[java.Float], st.lists(st.floats(-1e9, 1e9, width=32)), "float[]"),
]


def outline(java_class, parts):
    inside = ",".join(sorted(set(parts)))
    return f"{java_class}({inside})" if inside else java_class


def optional(case):
    return Case(
        case.annotation | None,
        st.none() | case.values,
        lambda value: "null" if value is None else case.outline(value),
    )


def collection(annotation, convert, java_class, case):
    values = st.lists(case.values, max_size=9).map(convert)
    return Case(annotation, values, lambda value: outline(java_class, map(case.outline, value)))


def mapping(key, item):
    return Case(
        dict[key.annotation, item.annotation],
        st.dictionaries(key.values, item.values, max_size=4),
        lambda value: outline("HashMap", [*map(key.outline, value), *map(item.outline, value.values())]),
    )


cases = st.recursive(
    st.sampled_from(SCALARS)
    | st.sampled_from(KEYS).map(lambda key: collection(set[key.annotation], set, "HashSet", key)),
    lambda inner: st.one_of(
        inner.map(optional),
        inner.map(lambda case: collection(list[case.annotation], list, "ArrayList", case)),
        inner.map(lambda case: collection(tuple[case.annotation, ...], tuple, "ArrayList", case)),
        st.builds(mapping, st.sampled_from(KEYS), inner),
    ),
    max_leaves=4,
)
typed_values = cases.flatmap(lambda case: st.tuples(st.just(case), case.values))

hashables = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(),
        st.floats(allow_nan=False),
        st.text(),
        st.binary(),
        decimals,
        st.uuids(),
        st.dates(),
        st.times(timezones=st.none() | offsets),
        st.timedeltas(),
        st.datetimes(timezones=st.none() | offsets),
        st.sampled_from(Status),
    ),
    lambda inner: st.lists(inner, max_size=3).map(tuple) | st.frozensets(inner, max_size=3),
    max_leaves=4,
)
untyped_values = st.recursive(
    hashables | items | st.sets(hashables, max_size=4),
    lambda inner: st.one_of(
        st.lists(inner, max_size=9),
        st.dictionaries(hashables, inner, max_size=4),
        st.builds(java.Object, st.just("a.Thing"), st.dictionaries(st.text(), inner, max_size=3)),
    ),
    max_leaves=12,
)
