"""A short ASCII string that is a body's only value needs no tables, which cost more than it does."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from bolt.hessian._plan cimport Kind, Plan
from bolt.hessian._text cimport (
    CHUNK,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_ASCII,
    ascii_string,
    is_ascii,
    put_string_head,
)


cdef inline bint takes_strings(Plan plan) noexcept:
    cdef Kind kind = plan.item.kind if plan.kind == Kind.OPTIONAL else plan.kind
    return kind == Kind.ANY or kind == Kind.STRING


cdef inline bytes put_lone_string(bytes before, object value, bytes after, int dialect):
    """The value between two constant parts, or None if it is no such string."""
    if type(value) is not str or not PyUnicode_IS_ASCII(value) or PyUnicode_GET_LENGTH(value) > CHUNK:
        return None
    cdef uint8_t head[3]
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(value)
    cdef Py_ssize_t size = put_string_head(head, length, dialect) - head + length
    size += PyBytes_GET_SIZE(before) + PyBytes_GET_SIZE(after)
    cdef bytes body = PyBytes_FromStringAndSize(NULL, size)
    cdef uint8_t* out = put_string_head(put_part(<uint8_t*>PyBytes_AS_STRING(body), before), length, dialect)
    memcpy(out, PyUnicode_DATA(value), length)
    put_part(out + length, after)
    return body


cdef inline uint8_t* put_part(uint8_t* out, bytes part) noexcept:
    if PyBytes_GET_SIZE(part):
        memcpy(out, PyBytes_AS_STRING(part), PyBytes_GET_SIZE(part))
    return out + PyBytes_GET_SIZE(part)


cdef inline str take_lone_string(const uint8_t* data, Py_ssize_t size, int dialect):
    """None unless the data is one chunk of as many characters as it has bytes left."""
    cdef Py_ssize_t head, length
    if size >= 3 and data[0] == b"S":
        head, length = 3, data[1] << 8 | data[2]
    elif size >= 1 and data[0] < 0x20:
        head, length = 1, data[0]
    elif size >= 2 and dialect == 4 and 0x30 <= data[0] < 0x34:
        head, length = 2, (data[0] & 3) << 8 | data[1]
    else:
        return None
    if head + length != size or not is_ascii(data + head, length):
        return None
    return ascii_string(data + head, length)
