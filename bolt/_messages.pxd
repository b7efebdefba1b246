cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow

from bolt._codec cimport Codec, FrameView


@cython.final
cdef class MessageCodec:
    cdef Codec codec
    cdef bytes declared_name
    cdef dict names
    cdef object latest_type
    cdef bytes latest_name

    cdef bytes class_name(self, value)
    cdef object encode(self, value)
    cdef decode(self, const FrameView* frame)


cdef bint type_decides_class(value) except -1


cdef inline bint is_big_integer(value) except -1:
    cdef int overflow = 0
    if isinstance(value, int):
        PyLong_AsLongLongAndOverflow(value, &overflow)
    return overflow != 0
