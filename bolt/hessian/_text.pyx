"""Hessian's characters: UTF-16 code units, each encoded by itself as in UTF-8."""

from cpython.unicode cimport PyUnicode_KIND
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from bolt.java._mismatch import Mismatch

ctypedef fused character:
    uint8_t
    uint16_t
    uint32_t


cdef Py_ssize_t count_chunk(str text, Py_ssize_t start, Py_ssize_t* units) noexcept:
    """Returns where the chunk that begins at `start` stops, and sets its length in code units."""
    cdef Py_ssize_t index, stop = min(PyUnicode_GET_LENGTH(text), start + CHUNK), count = stop - start
    cdef const uint32_t* wide = <const uint32_t*>PyUnicode_DATA(text)
    if PyUnicode_KIND(text) == 4:
        for index in range(start, stop):
            count += wide[index] > 0xffff
        while count > CHUNK:
            stop -= 1
            count -= 1 + (wide[stop] > 0xffff)
    units[0] = count
    return stop


cdef uint8_t* put_characters(uint8_t* out, str text, Py_ssize_t start, Py_ssize_t stop) except NULL:
    """Writes at most three bytes a code unit, and returns their end."""
    cdef void* data = PyUnicode_DATA(text)
    if PyUnicode_KIND(text) == 1:
        return _put_all(out, <const uint8_t*>data, start, stop)
    if PyUnicode_KIND(text) == 2:
        return _put_all(out, <const uint16_t*>data, start, stop)
    return _put_all(out, <const uint32_t*>data, start, stop)


cdef uint8_t* _put_all(uint8_t* out, const character* text, Py_ssize_t start, Py_ssize_t stop) except NULL:
    cdef uint32_t code
    cdef Py_ssize_t index
    for index in range(start, stop):
        code = text[index]
        if code < 0x80:
            out[0] = code
            out += 1
        elif code < 0x800:
            out[0] = 0xc0 | code >> 6
            out[1] = 0x80 | code & 0x3f
            out += 2
        elif code < 0x10000:
            if code >> 10 == 0x37 and index and <uint32_t>text[index - 1] >> 10 == 0x36:
                raise Mismatch(f"the surrogates before index {index + 1} would arrive as one character")
            out = _put_unit(out, code)
        else:
            out = _put_unit(_put_unit(out, 0xd7c0 + (code >> 10)), 0xdc00 | code & 0x3ff)
    return out


cdef inline uint8_t* _put_unit(uint8_t* out, uint32_t unit) noexcept:
    out[0] = 0xe0 | unit >> 12
    out[1] = 0x80 | unit >> 6 & 0x3f
    out[2] = 0x80 | unit & 0x3f
    return out + 3


cdef const uint8_t* take_characters(
    const uint8_t* data, const uint8_t* end, Py_ssize_t units, Py_UCS4* out, Py_ssize_t* length
) except NULL:
    """Appends `units` code units to the `length` characters at `out`, and returns the end of their bytes."""
    cdef uint32_t* text = <uint32_t*>out
    cdef uint32_t code
    cdef Py_ssize_t count = length[0]
    while units:
        units -= 1
        if data == end:
            raise Mismatch("the data ends inside a string")
        code = data[0]
        if code < 0x80:
            data += 1
        elif code >> 4 == 0xe and end - data >= 3 and data[1] >> 6 == 2 and data[2] >> 6 == 2:
            code = (code & 0xf) << 12 | (data[1] & 0x3f) << 6 | data[2] & 0x3f
            data += 3
            if code >> 10 == 0x37 and count and text[count - 1] >> 10 == 0x36:
                count -= 1
                code = (text[count] - 0xd7c0) << 10 | code & 0x3ff
        elif code >> 5 == 6 and end - data >= 2 and data[1] >> 6 == 2:
            code = (code & 0x1f) << 6 | data[1] & 0x3f
            data += 2
        else:
            raise Mismatch(f"a string has a broken character that starts with the byte 0x{code:02x}")
        text[count] = code
        count += 1
    length[0] = count
    return data
