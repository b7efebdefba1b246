"""Converts between datetimes and Java's milliseconds since 1970."""

cimport cython
from cpython.datetime cimport (
    PyDateTimeAPI,
    datetime_day,
    datetime_hour,
    datetime_microsecond,
    datetime_minute,
    datetime_month,
    datetime_second,
    datetime_tzinfo,
    datetime_year,
    import_datetime,
    timedelta_days,
    timedelta_microseconds,
    timedelta_seconds,
)
from cpython.object cimport PyTypeObject
from libc.stdint cimport int64_t

from datetime import UTC as _UTC, datetime

from bolt.java._mismatch import Mismatch, TimeOutOfRange
from bolt.java._values import OutOfRange

import_datetime()

# Years are counted from 1 March of the year 0, which puts each leap day last.
cdef enum:
    DAYS_TO_1970 = 719468
    DAYS_IN_400_YEARS = 146097
    DAY = 86400000

cdef object UTC = _UTC
cdef int64_t EARLIEST = -62135596800000
cdef int64_t LATEST = 253402300799999


@cython.cdivision(True)
cdef object from_milliseconds(int64_t milliseconds, object cls):
    """Python's own class, which only an annotation asks for, refuses a date that is out of range."""
    if not EARLIEST <= milliseconds <= LATEST:
        if cls is datetime:
            raise TimeOutOfRange()
        return OutOfRange("java.util.Date", {"time": milliseconds})
    milliseconds += <int64_t>DAYS_TO_1970 * DAY
    cdef int days = milliseconds // DAY, rest = milliseconds % DAY
    cdef int era_day = days % DAYS_IN_400_YEARS
    cdef int era_year = (era_day - era_day // 1460 + era_day // 36524 - era_day // 146096) // 365
    cdef int year_day = era_day - (365 * era_year + era_year // 4 - era_year // 100)
    cdef int month = (5 * year_day + 2) // 153
    return PyDateTimeAPI.DateTime_FromDateAndTime(
        days // DAYS_IN_400_YEARS * 400 + era_year + (month >= 10),
        (month + 2) % 12 + 1,
        year_day - (153 * month + 2) // 5 + 1,
        rest // 3600000,
        rest // 60000 % 60,
        rest // 1000 % 60,
        rest % 1000 * 1000,
        UTC,
        <PyTypeObject*>cls,
    )


@cython.cdivision(True)
cdef int64_t to_milliseconds(object moment) except? -1:
    cdef int64_t year = datetime_year(moment) - (datetime_month(moment) < 3)
    cdef int64_t days = 365 * year + year // 4 - year // 100 + year // 400 + datetime_day(moment) - 1
    days += (153 * ((datetime_month(moment) + 9) % 12) + 2) // 5
    cdef int64_t seconds = (days * 24 + datetime_hour(moment)) * 3600
    seconds += datetime_minute(moment) * 60 + datetime_second(moment)
    cdef int64_t microseconds = datetime_microsecond(moment)
    if datetime_tzinfo(moment) is not UTC:
        offset = datetime.utcoffset(moment)
        if offset is None:
            raise Mismatch("expected a datetime with a time zone for java.Date, got a naive one")
        seconds -= timedelta_days(offset) * 86400 + timedelta_seconds(offset)
        microseconds -= timedelta_microseconds(offset)
    return (seconds * 1000000 + microseconds) // 1000 - <int64_t>DAYS_TO_1970 * DAY
