from libc.stdint cimport int64_t


cdef object from_milliseconds(int64_t milliseconds, object cls)
cdef int64_t to_milliseconds(object moment) except? -1
