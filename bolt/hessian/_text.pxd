from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    void* PyUnicode_DATA(object text)
    str PyUnicode_New(Py_ssize_t length, Py_UCS4 largest)


cdef enum:
    CHUNK = 32768
    OVERRUN = 8  # The bytes that put_characters() may spoil after its end.


cdef struct Text:
    void* data  # Has room for four bytes a character, and holds two until it is wide.
    Py_ssize_t length
    bint is_wide


cdef Py_ssize_t count_chunk(str text, Py_ssize_t start, Py_ssize_t* units) noexcept
cdef uint8_t* put_characters(uint8_t* out, str text, Py_ssize_t start, Py_ssize_t stop) except NULL
cdef const uint8_t* take_characters(
    const uint8_t* data, const uint8_t* end, Py_ssize_t units, Text* text
) except NULL
cdef str string_of(Text* text)


cdef inline uint8_t* put_string_head(uint8_t* out, Py_ssize_t units, int dialect) noexcept:
    """Writes the head of a string's last chunk, in at most three bytes."""
    if units < 32:
        out[0] = units
        return out + 1
    if units < 1024 and dialect == 4:
        out[0] = 0x30 + (units >> 8)
        out[1] = units & 0xff
        return out + 2
    out[0] = b"S"
    out[1] = units >> 8
    out[2] = units & 0xff
    return out + 3


cdef inline uint64_t sketch(const uint8_t* data, Py_ssize_t size) noexcept:
    """Holds each of up to eight bytes, and of more the last eight. It reads nothing beyond them."""
    cdef uint32_t first, last
    cdef uint64_t bits
    if size < 4:
        return data[0] | data[size >> 1] << 8 | data[size - 1] << 16 if size else 0
    if size < 8:
        memcpy(&first, data, 4)
        memcpy(&last, data + size - 4, 4)
        return <uint64_t>last << 32 | first
    memcpy(&bits, data + size - 8, 8)
    return bits


cdef inline bint is_ascii(const uint8_t* data, Py_ssize_t size) noexcept:
    cdef uint64_t word, bits = sketch(data, size)
    cdef Py_ssize_t index = 0
    while index < size - 8:
        memcpy(&word, data + index, 8)
        bits |= word
        index += 8
    return not bits & 0x8080808080808080ULL


cdef inline str ascii_string(const uint8_t* data, Py_ssize_t size):
    cdef str text = PyUnicode_New(size, 127)
    memcpy(PyUnicode_DATA(text), data, size)
    return text
