"""Bodies that are one Hessian value."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from bolt._body cimport Codec
from bolt.hessian._plan cimport Kind, Plan
from bolt.hessian._reader cimport Reader
from bolt.hessian._text cimport (
    CHUNK,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_ASCII,
    ascii_string,
    is_ascii,
    put_string_head,
)
from bolt.hessian._writer cimport Writer

from bolt.limits import Limits


@cython.final
cdef class HessianCodec(Codec):
    cdef Plan plan
    cdef int dialect, max_depth
    cdef bint takes_strings

    def __init__(self, Plan plan not None, dialect, int max_depth):
        if dialect not in (3, 4):
            raise ValueError(f"dialect must be 3 or 4, not {dialect!r}")
        self.plan = plan
        self.dialect = dialect
        self.max_depth = Limits(max_depth=max_depth).max_depth  # It refuses what would overflow the stack.
        cdef Kind kind = plan.item.kind if plan.kind == Kind.OPTIONAL else plan.kind
        self.takes_strings = kind == Kind.ANY or kind == Kind.STRING

    cdef bytes encode(self, object value):
        # A lone ASCII string needs no tables, and setting them up would take longer than writing it.
        if self.takes_strings and type(value) is str and PyUnicode_IS_ASCII(value):
            if PyUnicode_GET_LENGTH(value) <= CHUNK:
                return encode_ascii(<str>value, self.dialect)
        cdef Writer writer = Writer.create(self.dialect, self.max_depth)
        writer.write(value, self.plan)
        return writer.finish()

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        cdef Py_ssize_t head
        if self.takes_strings and size:
            head = lone_string_head(data, size, self.dialect)
            if head and is_ascii(data + head, size - head):
                return ascii_string(data + head, size - head)
        cdef Reader reader = Reader.create(data, size, self.dialect, self.max_depth)
        value = reader.read(self.plan)
        reader.finish()
        return value


cdef inline bytes encode_ascii(str text, int dialect):
    cdef uint8_t head[3]
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(text)
    cdef Py_ssize_t head_size = put_string_head(head, length, dialect) - head
    cdef bytes body = PyBytes_FromStringAndSize(NULL, head_size + length)
    put_string_head(<uint8_t*>PyBytes_AS_STRING(body), length, dialect)
    memcpy(PyBytes_AS_STRING(body) + head_size, PyUnicode_DATA(text), length)
    return body


cdef inline Py_ssize_t lone_string_head(const uint8_t* data, Py_ssize_t size, int dialect) noexcept:
    """The size of the head, if the data is one chunk of as many characters as it has bytes left; else 0."""
    if data[0] == b"S":
        return 3 if size >= 3 and (data[1] << 8 | data[2]) == size - 3 else 0
    if data[0] < 0x20:
        return 1 if data[0] == size - 1 else 0
    if dialect == 4 and 0x30 <= data[0] < 0x34:
        return 2 if size >= 2 and ((data[0] & 3) << 8 | data[1]) == size - 2 else 0
    return 0
