cimport cython
from libc.stdint cimport uint8_t

from bolt._codec cimport Span


@cython.final
cdef class Buffer:
    cdef uint8_t* data
    cdef Py_ssize_t start, end, capacity

    cdef uint8_t* reserve(self, Py_ssize_t room) except NULL
    cdef int append(self, Span span) except -1
    cdef void release(self) noexcept

    cdef inline Span unread(self) noexcept:
        return Span(self.data + self.start, self.end - self.start)
