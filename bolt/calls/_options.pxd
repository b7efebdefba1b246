cimport cython

from bolt._hooks cimport Hooks


@cython.final
cdef class Options:
    cdef double timeout, default_timeout, attempt_timeout
    cdef int retries
    cdef object idempotent, hash_key
    cdef dict headers, baggage
    cdef bytes header
    cdef object response_headers
    cdef readonly Hooks hooks

    cdef readonly object format
    cdef Py_ssize_t max_header_size, max_frame_size
    cdef object serializer, compression
    cdef readonly dict operations
    cdef dict operations_by_format

    cpdef Options changed(self, dict changes)
    cdef change(self, name, value)


cdef double seconds(str name, value) except -1
