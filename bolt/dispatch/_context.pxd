cdef class Context:
    cdef readonly str peer
    cdef readonly object connection
    cdef double deadline
    cdef bint active
    cdef bytes header
    cdef dict _headers, _response_headers, _baggage, _response_baggage

    cdef bint has_baggage(self) except -1
    cdef bytes response_header(self)


cdef object enter_fresh_context(Context request)
cdef Context running_context()
