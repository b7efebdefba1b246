"""The seam between frames and serializers."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t


cdef class Codec:
    """Turns values of one declared type into frame bodies and back.

    A codec is resolved once and then shared by threads. Both directions raise only `SerializationError`.
    """

    cdef object encode(self, object value):
        # Gives `bytes` or `Spliced`.
        raise NotImplementedError

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        # `data` points into a read buffer, so nothing may refer to it after the return.
        raise NotImplementedError

    def dumps(self, value):
        return joined(self.encode(value))

    def loads(self, data):
        cdef Py_buffer view
        PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
        try:
            return self.decode(<const uint8_t*>view.buf, view.len)
        finally:
            PyBuffer_Release(&view)


@cython.final
cdef class Spliced:
    """A body in pieces, so that a large `bytes` value in it can reach the socket without being copied."""

    def __init__(self, list pieces not None):
        self.pieces, self.size = pieces, sum(map(len, pieces))

    def __len__(self):
        return self.size
