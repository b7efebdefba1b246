"""The seam between frames and serializers."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t


cdef class Codec:
    """Turns values of one declared type into frame bodies and back.

    A codec is resolved once and then shared by threads. Both directions raise only `SerializationError`.
    """

    cdef bytes encode(self, object value):
        raise NotImplementedError

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        # `data` points into a read buffer, so nothing may refer to it after the return.
        raise NotImplementedError

    def dumps(self, value):
        return self.encode(value)

    def loads(self, data):
        cdef Py_buffer view
        PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
        try:
            return self.decode(<const uint8_t*>view.buf, view.len)
        finally:
            PyBuffer_Release(&view)
