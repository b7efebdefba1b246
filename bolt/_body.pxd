from libc.stdint cimport uint8_t


cdef class Codec:
    cdef bytes encode(self, object value)
    cdef object decode(self, const uint8_t* data, Py_ssize_t size)
