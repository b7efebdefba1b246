cimport cython


@cython.final
cdef class Tls:
    cdef object session, incoming, outgoing, lock
    cdef object plaintext

    cdef encrypt(self, enqueue)
    cdef bytes decrypt(self, bytes cipher)
