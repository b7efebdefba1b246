"""The bytes that a connection has received and not parsed, or written and not flushed."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.string cimport memcpy, memmove


@cython.final
cdef class Buffer:
    """Holds `data[start:end]`. Writers fill what `reserve` returns and advance `end`."""

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef uint8_t* reserve(self, Py_ssize_t room) except NULL:
        cdef void* larger
        if self.start and (self.start == self.end or self.capacity - self.end < room):
            memmove(self.data, self.data + self.start, self.end - self.start)
            self.start, self.end = 0, self.end - self.start
        if self.capacity - self.end < room:
            larger = PyMem_Realloc(self.data, self.end + room)
            if larger == NULL:
                raise MemoryError
            self.data, self.capacity = <uint8_t*>larger, self.end + room
        return self.data + self.end

    cdef int append(self, Span span) except -1:
        if span.size:
            memcpy(self.reserve(span.size), span.data, span.size)
            self.end += span.size
        return 0

    cdef void release(self) noexcept:
        """Gives the memory back, if it holds nothing."""
        if self.start == self.end:
            PyMem_Free(self.data)
            self.data = NULL
            self.start = self.end = self.capacity = 0
