cimport cython


cdef class Rpc:
    cdef readonly str side, service, method, peer, outcome
    cdef readonly object request, response, error
    cdef readonly bint oneway, will_retry
    cdef readonly int attempt
    cdef readonly Py_ssize_t request_size, response_size
    cdef readonly double started, queue_time, duration
    cdef dict _state
    cdef list entered


@cython.final
cdef class Hooks:
    cdef readonly tuple tracers
    cdef tuple interceptors
    cdef tuple start_rpc, client_before_send, client_received, server_received, server_send

    cdef enter(self, Rpc rpc)
    cdef leave(self, Rpc rpc, error)


cdef fire(tuple hooks, Rpc rpc, variables)
