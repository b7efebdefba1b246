"""Java's zone ids and offsets as Python's tzinfo."""

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any

from bolt.java import Object
from bolt.java._mismatch import Mismatch

_OFFSET_ID = re.compile(r"Z|(?:UTC|GMT|UT)?([+-])([0-9]{2}):([0-9]{2})(?::([0-9]{2}))?")
_LARGEST_OFFSET = timedelta(hours=18)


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
    if region := _region(zone):
        return region
    raise Mismatch(f"Java has no id for the zone {zone}")


def id_at(moment: datetime) -> str:
    """The id of the moment's zone, or of its offset where Java would not know the zone or the time in it."""
    if moment.tzinfo is UTC:
        return "Z"
    if (region := _region(moment.tzinfo)) and not (moment.fold and _is_skipped(moment)):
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
    return local.replace(tzinfo=offset)


def _is_skipped(moment: datetime) -> bool:
    return moment.replace(fold=0).utcoffset() < moment.replace(fold=1).utcoffset()  # type: ignore[operator]


def _region(zone: tzinfo | None) -> str | None:
    # Java reads a zone that it does not know as null, and it lacks some names without a slash, such as EST.
    key = getattr(zone, "key", None) or ""
    return key if ("/" in key and key in _regions()) or key in ("UTC", "GMT") else None


def _zone(zone_id: str) -> tzinfo | None:
    return _short_zone(zone_id) if len(zone_id) < 100 else None


@lru_cache
def _short_zone(zone_id: str) -> tzinfo | None:
    if match := _OFFSET_ID.fullmatch(zone_id):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
        return from_seconds((hours * 3600 + minutes * 60 + seconds) * (-1 if match[1] == "-" else 1))
    from zoneinfo import ZoneInfo

    # ZoneInfo opens a file for any key, so a peer's is checked first.
    return ZoneInfo(zone_id) if zone_id in _regions() else None


@cache
def _regions() -> frozenset[str]:
    from zoneinfo import available_timezones

    return frozenset(available_timezones() - {"localtime"})
