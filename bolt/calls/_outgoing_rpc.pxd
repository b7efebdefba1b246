cimport cython

from bolt._hooks cimport Hooks, Rpc


@cython.final
cdef class OutgoingRpc(Rpc):
    cdef Hooks hooks
    cdef object variables
    cdef bytes header, reply_header
    cdef dict _headers

    cdef start(self)
    cdef bytes before_send(self, str peer, double now)
    cdef retry(self, error)
    cdef finish(self, result, error)
    cdef ended(self, error)
