cimport cython
from libc.stdint cimport uint8_t


cdef class Codec:
    cdef object encode(self, object value)
    cdef object decode(self, const uint8_t* data, Py_ssize_t size)


@cython.final
cdef class Spliced:
    cdef list pieces
    cdef Py_ssize_t size


cdef inline bytes joined(body):
    return b"".join((<Spliced>body).pieces) if type(body) is Spliced else <bytes>body
