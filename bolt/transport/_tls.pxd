cimport cython

from bolt._buffer cimport Buffer


@cython.final
cdef class Tls:
    cdef object session, incoming, outgoing, lock
    cdef object plaintext

    cdef encrypt(self, enqueue)
    cdef bint decrypt(self, bytes cipher, Buffer plain) except -1
