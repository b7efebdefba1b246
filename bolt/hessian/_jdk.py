"""The plans of the JDK's classes that stand for Python's numbers, times and ids. Imported on first use."""

import math
import numbers
import operator
import struct
from collections.abc import Callable
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import cache, partial
from typing import Any

from bolt import java
from bolt.hessian import _scalars
from bolt.hessian._plan import CALENDAR, Definition, Field, Kind, Plan, Planned
from bolt.hessian._scalars import UNTYPED, choice, primitive
from bolt.java import _zones
from bolt.java._mismatch import TimeOutOfRange, instance_check, unexpected
from bolt.java._records import Member, Record
from bolt.java._scalars import (
    IN_MILLISECONDS,
    checked_decimal,
    checked_integer,
    checked_moment,
    narrowed_float,
    plain_moment,
)
from bolt.java._shapes import ANY, Shape, shape_of

_HESSIAN = "com.caucho.hessian.io."
_TIME = _HESSIAN + "java8."
_LOCAL_DATE_TIME = _TIME + "LocalDateTimeHandle"
_ZONED_DATE_TIME = _TIME + "ZonedDateTimeHandle"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# By the names under which the classes travel.
JDK: dict[str, Plan] = {}


@cache
def plan(shape: Shape) -> Plan:
    cls, expected = shape.cls, str(shape)
    if cls in (java.Byte, java.Short, java.Float):
        return _scalars.number(shape, boxed=JDK[f"{_HESSIAN}{cls.__name__}Handle"])
    if issubclass(cls, datetime):
        return _moment(shape)
    if cls is Decimal:
        return JDK["java.math.BigDecimal"]
    if cls is java.BigInteger:
        return _big_integer(shape)
    if cls is date:
        return _local_date()
    if cls is time:
        return choice(expected, time, _select_time)
    if issubclass(cls, tzinfo):
        return choice(expected, cls, _select_zone)
    handle = JDK[_TIME + "DurationHandle" if cls is timedelta else shape.detail]
    return choice(expected, cls, lambda value: Planned(value, handle))


def _big_integer(shape: Shape) -> Plan:
    adopt = partial(checked_integer, shape)

    def select(value: Any) -> Planned:
        return Planned(adopt(value), JDK["java.math.BigInteger"])

    return Plan(Kind.CHOICE, str(shape), members={}, adopt=adopt, select=select)


def _select_integer(value: Any) -> Any:
    number = operator.index(value) + 0
    return number if -(2**63) <= number < 2**63 else Planned(number, JDK["java.math.BigInteger"])


ANY_INTEGER = choice("int", numbers.Integral, _select_integer)


def _local_date() -> Plan:
    def adopt(value: Any) -> date:
        if not isinstance(value, date) or isinstance(value, datetime):
            raise unexpected("date", value)
        return value

    handle = JDK[_TIME + "LocalDateHandle"]
    return Plan(Kind.CHOICE, "date", members={}, adopt=adopt, select=lambda day: Planned(adopt(day), handle))


def _select_time(value: time) -> Planned:
    return Planned(value, JDK[_TIME + ("LocalTimeHandle" if value.tzinfo is None else "OffsetTimeHandle")])


def _select_zone(zone: tzinfo) -> Planned:
    return Planned(zone, JDK[_TIME + ("ZoneOffsetHandle" if _zones.is_offset(zone) else "ZoneIdHandle")])


def _moment(shape: Shape) -> Plan:
    if shape.cls is datetime:
        check = instance_check("datetime", datetime)
        return Plan(Kind.CHOICE, "datetime", members={}, adopt=check, select=_select_moment)

    def adopt(value: Any) -> datetime:
        return plain_moment(checked_moment(shape, value))

    if shape.cls is java.Date:
        return Plan(Kind.DATE, str(shape), cls=datetime, adopt=adopt)
    name = shape.cls.__name__
    handle = JDK.get(shape.detail) or JDK.get(f"{_TIME}{name}Handle") or JDK[f"{_HESSIAN}{name}Handle"]

    def select(value: Any) -> Planned:
        return Planned(checked_moment(shape, value), handle)

    return Plan(Kind.CHOICE, str(shape), members={}, adopt=adopt, select=select)


def _select_moment(value: Any) -> Planned | None:
    if not isinstance(value, datetime):
        return None
    is_naive = value.utcoffset() is None
    if type(value) is not datetime:
        if getattr(value, "nanosecond", 0):
            raise unexpected("a datetime in whole microseconds", value)
        # What came from Java goes back as the same class, as long as that class can hold it.
        is_exact = type(value) in IN_MILLISECONDS and value.microsecond % 1000 == 0
        if not is_naive and (is_exact or type(value) in (java.Instant, java.OffsetDateTime)):
            return Planned(value, plan(shape_of(type(value))))
    return Planned(value, JDK[_LOCAL_DATE_TIME if is_naive else _ZONED_DATE_TIME])


def _jdk(class_name: str, build: Callable[..., Any], **fields: tuple[Plan, Any]) -> Plan:
    """Declares a JDK class by the plan and the getter of each field. `build` takes them in order."""
    JDK[class_name] = handle = Plan(
        Kind.BUILT,
        class_name,
        accepts=object,
        is_generic=True,
        record=Record(class_name, tuple(Member(name, name, name, ANY) for name in fields)),
        definition=Definition(class_name, tuple(fields)),
        fields=tuple(Field(name, part, getter=getter) for name, (part, getter) in fields.items()),
        construct=build,
        build=lambda values, *_: build(*map(values.__getitem__, fields)),
    )
    handle.sent = handle.fields
    return handle


def _signed(bits: int) -> int:
    return (bits + 2**63) % 2**64 - 2**63


def _make_uuid(high: int, low: int) -> Any:
    from uuid import UUID

    return UUID(int=high % 2**64 << 64 | low % 2**64)


def _words(number: int) -> tuple[int, ...]:
    count = math.ceil(number.bit_length() / 32)
    return struct.unpack(f">{count}i", abs(number).to_bytes(4 * count))


def _make_big_integer(sign: int, words: list[int]) -> int:
    magnitude = int.from_bytes(struct.pack(f">{len(words)}i", *words))
    return java.BigInteger(-magnitude if sign < 0 else magnitude)


def _whole_seconds(span: timedelta) -> int:
    return span.days * 86400 + span.seconds


def _span(seconds: int, nanoseconds: int) -> timedelta:
    try:
        return timedelta(0, seconds, nanoseconds // 1000)
    except OverflowError:
        raise TimeOutOfRange from None


def _instant(seconds: int, nanoseconds: int) -> datetime:
    try:
        return java.Instant.combine(*_parts(_EPOCH + _span(seconds, nanoseconds)))
    except OverflowError:
        raise TimeOutOfRange from None


def _day(year: int, month: int, day: int) -> date:
    if not MINYEAR <= year <= MAXYEAR:
        raise TimeOutOfRange
    return date(year, month, day)


def _declare_values() -> None:
    whole, long, text = primitive(java.Int), primitive(int), primitive(str)
    maybe_text = Plan(Kind.OPTIONAL, "str | None", item=text)
    words = Plan(Kind.COLLECTION, "int[]", cls=list, accepts=tuple, item=whole, type_name="[int")
    for narrow in (java.Byte, java.Short):
        _jdk(f"{_HESSIAN}{narrow.__name__}Handle", narrow, _value=(primitive(narrow), ...))
    _jdk(
        _HESSIAN + "FloatHandle",
        lambda value: java.Float(narrowed_float(value)),
        _value=(primitive(java.Float), ...),
    )
    _jdk(
        "java.math.BigInteger",
        _make_big_integer,
        signum=(whole, lambda number: (number > 0) - (number < 0)),
        mag=(words, _words),
    )
    _jdk(
        "java.util.UUID",
        _make_uuid,
        mostSigBits=(long, lambda uuid: _signed(uuid.int >> 64)),
        leastSigBits=(long, lambda uuid: _signed(uuid.int)),
    )
    _jdk(
        "java.lang.StackTraceElement",
        java.StackFrame,
        declaringClass=(text, operator.itemgetter(0)),
        methodName=(text, operator.itemgetter(1)),
        fileName=(maybe_text, operator.itemgetter(2)),
        lineNumber=(whole, operator.itemgetter(3)),
    )
    JDK["java.math.BigDecimal"] = decimal = Plan(Kind.DECIMAL, "Decimal", cls=Decimal, decode=checked_decimal)
    decimal.definition = Definition("java.math.BigDecimal", ("value",))
    # Quicker than Decimal(), which looks up the thread's context. No text has enough digits to be rounded.
    decimal.construct = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX).create_decimal
    decimal.adopt = decimal.select = _adopt_decimal


def _adopt_decimal(value: Any) -> Decimal:
    if isinstance(value, Decimal):
        return value
    if not isinstance(value, int) or isinstance(value, bool) or value.bit_length() > 64:
        raise unexpected("Decimal", value)
    return Decimal(value)


def _declare_times() -> None:
    whole, long, text = primitive(java.Int), primitive(int), primitive(str)
    milliseconds = plan(shape_of(java.Date))
    offset = _jdk(_TIME + "ZoneOffsetHandle", _zones.from_seconds, seconds=(whole, _zones.offset_seconds))
    offset.adopt = instance_check("a zone offset", timezone)  # 4.x writes it as a ZoneIdHandle.
    day = _jdk(_TIME + "LocalDateHandle", _day, year=(whole, None), month=(whole, None), day=(whole, None))
    clock = _jdk(
        _TIME + "LocalTimeHandle",
        lambda hour, minute, second, nano: time(hour, minute, second, nano // 1000),
        hour=(whole, None),
        minute=(whole, None),
        second=(whole, None),
        nano=(whole, lambda value: value.microsecond * 1000),
    )
    local = _jdk(_LOCAL_DATE_TIME, datetime.combine, date=(day, ...), time=(clock, ...))
    _jdk(_TIME + "ZoneIdHandle", _zones.from_id, zoneId=(text, _zones.to_id))
    _jdk(
        _TIME + "OffsetTimeHandle",
        lambda value, zone: value.replace(tzinfo=zone),
        localTime=(clock, ...),
        zoneOffset=(offset, ...),
    )
    _jdk(
        _TIME + "OffsetDateTimeHandle",
        lambda value, zone: java.OffsetDateTime.combine(value.date(), value.time(), zone),
        dateTime=(local, ...),
        offset=(offset, ...),
    )
    _jdk(
        _ZONED_DATE_TIME,
        _zones.place,
        zoneId=(text, _zones.id_at),
        dateTime=(local, ...),
        offset=(offset, ...),
    )
    _jdk(
        _TIME + "InstantHandle",
        _instant,
        seconds=(long, lambda value: _whole_seconds(value - _EPOCH)),
        nanos=(whole, lambda value: (value - _EPOCH).microseconds * 1000),
    )
    _jdk(
        _TIME + "DurationHandle",
        _span,
        seconds=(long, _whole_seconds),
        nanos=(whole, lambda span: span.microseconds * 1000),
    )
    for marker in (java.Timestamp, java.SqlDate, java.SqlTime):
        _jdk(shape_of(marker).detail, marker, value=(milliseconds, ...))
    _jdk(
        CALENDAR,
        lambda value, _: java.Calendar.combine(*_parts(value)),
        date=(milliseconds, ...),  # Not Java's order: see Definition.is_javas_calendar.
        type=(UNTYPED, lambda _: None),
    )


def _parts(moment: datetime) -> tuple[date, time]:
    return moment.date(), moment.timetz()


_declare_values()
_declare_times()
