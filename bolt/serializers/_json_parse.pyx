"""Parses JSON without losing a digit. orjson does it wherever it can."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeASCII
from libc.math cimport isfinite

import json

import orjson

from bolt.java._mismatch import Mismatch


cdef enum:
    LONG_DIGITS = 19  # The most that a Java long has.


@cython.final
@cython.no_gc
cdef class Exact(float):
    """A JSON number that keeps its digits, in case a Decimal is wanted."""

    cdef readonly str text

    def __init__(self, str text):
        self.text = text


def _finite(str text):
    number = float(text)
    if not isfinite(number):
        raise ValueError(f"{text[:30]} is not a finite number")
    return number


cdef object decode = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).decode
cdef object decode_exactly = json.JSONDecoder(parse_float=Exact, parse_constant=_finite).decode


def parse(bytes data not None, *, bint exact=False):
    """With `exact`, each float is an `Exact`."""
    try:
        if may_have_huge_integer(data, len(data)):  # orjson would read it as a float.
            return (decode_exactly if exact else decode)(data.decode())
        return parse_exactly(data) if exact else orjson.loads(data)
    except ValueError as error:
        raise Mismatch(f"the body is not valid JSON: {error}") from None


cdef parse_exactly(bytes data):
    """Finding the digits of orjson's floats afterwards takes half as long as the standard parser."""
    cdef Numbers numbers = Numbers.__new__(Numbers)
    numbers.position = data
    try:
        value = numbers.with_digits(orjson.loads(data))
    except orjson.JSONDecodeError:  # A Decimal may be too large for a float.
        return decode_exactly(data.decode())
    while numbers.take():
        pass
    # A key that comes twice takes a number out of the document, or out of its order.
    return decode_exactly(data.decode()) if numbers.unmatched_keys else value


@cython.final
cdef class Numbers:
    """Goes through the numbers of a valid document, in step with those of its parsed value."""

    cdef const char* position  # Bytes end with a zero, and JSON has none before that.
    cdef Py_ssize_t unmatched_keys

    cdef with_digits(self, value):
        cdef Py_ssize_t index, length
        cdef Exact number
        if type(value) is dict:
            self.unmatched_keys -= len(<dict>value)
            for key, item in (<dict>value).items():
                if (marked := self.with_digits(item)) is not item:
                    (<dict>value)[key] = marked
        elif type(value) is list:
            for index, item in enumerate(<list>value):
                (<list>value)[index] = self.with_digits(item)
        elif type(value) is int:
            self.take()
        elif type(value) is float:
            length, number = self.take(), Exact.__new__(Exact, value)
            number.text = PyUnicode_DecodeASCII(self.position - length, length, NULL)
            return number
        return value

    cdef Py_ssize_t take(self) noexcept:
        """Moves past the next number, and gives its length; 0 if there is none."""
        cdef const char* end = self.position
        while end[0] and end[0] != c'-' and not is_digit(end[0]):
            self.unmatched_keys += end[0] == c':'
            if end[0] == c'"':
                end += 1
                while end[0] != c'"':
                    end += 2 if end[0] == c'\\' else 1
            end += 1
        cdef const char* start = end
        while is_digit(end[0]) or end[0] in b"+-.eE":
            end += 1
        self.position = end
        return end - start


cdef bint may_have_huge_integer(const char* data, Py_ssize_t size) noexcept:
    """Such a run of digits cannot fit between two of the bytes that are looked at."""
    cdef Py_ssize_t start, end = LONG_DIGITS - 1
    cdef char before
    while end < size:
        if is_digit(data[end]):
            start = end
            while start and is_digit(data[start - 1]):
                start -= 1
            while end < size and is_digit(data[end]):
                end += 1
            before = data[start - 1] if start else c' '
            if end - start > LONG_DIGITS and before not in b'".':
                return True
            if end - start == LONG_DIGITS and before == c'-' and data[start] == c'9':
                return True
        end += LONG_DIGITS
    return False


cdef inline bint is_digit(char byte) noexcept:
    return c'0' <= byte <= c'9'
