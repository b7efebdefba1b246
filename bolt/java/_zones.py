"""Java's zone ids and offsets as Python's tzinfo."""

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any

from bolt.java._mismatch import Mismatch
from bolt.java._values import Object

_OFFSET_ID = re.compile(r"Z|UT|(?:UTC|GMT|UT)?([+-])([0-9]{2}):([0-9]{2})(?::([0-9]{2}))?")
_LARGEST_OFFSET = timedelta(hours=18)
# Java reads a zone that it does not know as null, and these are the tz database's names that it lacks.
_NOT_IN_JAVA = ("EST", "MST", "HST", "ROC", "Factory", "posixrules")


class _JavaId(str):
    """As the name of a fixed offset, it keeps a zone id of Java's for which Python has no ZoneInfo."""

    __slots__ = ()


@lru_cache
def from_seconds(seconds: int) -> timezone:
    return timezone(timedelta(seconds=seconds)) if seconds else UTC


def offset_seconds(value: datetime | time | timezone) -> int:
    offset = value.utcoffset(None) if isinstance(value, timezone) else value.utcoffset()
    if offset is None or offset.microseconds or abs(offset) > _LARGEST_OFFSET:
        raise Mismatch(f"Java has no zone offset of {offset}")
    return offset.days * 86400 + offset.seconds


def from_id(zone_id: str) -> Any:
    return _zone(zone_id) or Object("com.caucho.hessian.io.java8.ZoneIdHandle", {"zoneId": zone_id})


def to_id(zone: tzinfo) -> str:
    if region := region_of(zone):
        return region
    if isinstance(zone, timezone):
        return id_at(datetime.min.replace(tzinfo=zone))
    raise Mismatch(f"Java has no id for the zone {zone}")


def id_at(moment: datetime) -> str:
    """The id of the moment's zone, or of its offset where Java would not know the zone or the time in it."""
    if moment.tzinfo is UTC:
        return "Z"
    if (region := region_of(moment.tzinfo)) and not (moment.fold and _is_skipped(moment)):
        return region
    seconds = offset_seconds(moment)
    minutes, rest = divmod(abs(seconds), 60)
    text = f"{'-' if seconds < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}" + f":{rest:02}" * bool(rest)
    return text if seconds else "Z"


def place(zone_id: str, local: datetime, offset: timezone) -> datetime:
    """The moment that Java meant, in its zone if this machine's rules for that zone agree with Java's."""
    if zone := _zone(zone_id):
        moment = datetime.combine(local, local.time(), zone)
        if zone is offset or moment.utcoffset() == offset.utcoffset(None):
            return moment
        if (repeated := moment.replace(fold=1)).utcoffset() == offset.utcoffset(None):
            return repeated
    return local.replace(tzinfo=_named(offset, zone_id))


def is_offset_id(zone_id: str) -> bool:
    return zone_id == "Z" or zone_id.startswith(("+", "-"))


def _named(offset: timezone, zone_id: str) -> timezone:
    return offset if is_offset_id(zone_id) else timezone(offset.utcoffset(None), _JavaId(zone_id))


def _is_skipped(moment: datetime) -> bool:
    return moment.replace(fold=0).utcoffset() < moment.replace(fold=1).utcoffset()  # type: ignore[operator]


def region_of(zone: tzinfo | None) -> str | None:
    if isinstance(zone, timezone):
        name = zone.tzname(None)
        return str(name) if isinstance(name, _JavaId) else None
    key = getattr(zone, "key", None) or ""
    return key if key in _regions() and key not in _NOT_IN_JAVA else None


def is_offset(zone: tzinfo) -> bool:
    """Whether Java knows it as a ZoneOffset, rather than by an id."""
    return isinstance(zone, timezone) and not region_of(zone)


def _zone(zone_id: str) -> tzinfo | None:
    return _short_zone(zone_id) if len(zone_id) < 100 else None


@lru_cache
def _short_zone(zone_id: str) -> tzinfo | None:
    if match := _OFFSET_ID.fullmatch(zone_id):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
        seconds += hours * 3600 + minutes * 60
        return _named(from_seconds(-seconds if match[1] == "-" else seconds), zone_id)
    from zoneinfo import ZoneInfo

    # ZoneInfo opens a file for any key, so a peer's is checked first.
    return ZoneInfo(zone_id) if zone_id in _regions() else None


@cache
def _regions() -> frozenset[str]:
    from zoneinfo import available_timezones

    return frozenset(available_timezones() - {"localtime"})
