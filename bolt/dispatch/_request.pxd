cimport cython
from libc.stdint cimport int16_t, int32_t, uint8_t

from bolt._codec cimport FrameView, Framing
from bolt._connection cimport Channel, Receiver
from bolt._driver cimport Driver
from bolt._hooks cimport Hooks, Rpc
from bolt.dispatch._context cimport Context

cdef class Request


cdef class Processor:
    cdef open(self, Request request, const FrameView* frame)


cdef class Route(Processor):
    cdef readonly object handler
    cdef readonly str name
    cdef str service_name, method_name
    cdef readonly bint is_async
    cdef readonly object executor

    cdef write_result(self, Request request, result)


cdef class Inbound(Receiver):
    cdef readonly Driver driver
    cdef readonly object format
    cdef Hooks hooks

    cdef run_on_loop(self, Request request)
    cdef on_finished(self, Request request)


@cython.final
cdef class Request(Context):
    cdef Inbound inbound
    cdef Channel channel
    cdef Framing framing
    cdef int32_t id
    cdef readonly uint8_t serializer
    cdef readonly bint oneway
    cdef readonly Py_ssize_t size
    cdef readonly double received_at, timeout

    cdef readonly Route route
    cdef tuple arguments
    cdef object variables
    cdef object coroutine
    cdef Rpc rpc
    cdef bint intercepted

    cdef readonly str outcome
    cdef int16_t status
    cdef uint8_t reply_serializer
    cdef bytes reply_class, reply_header
    cdef object reply_body

    cdef trace(self, Py_ssize_t body_size, error)
    cdef bint begin(self, double now) except -1
    cdef enter(self)
    cdef call_handler(self)
    cdef leave_interceptors(self, result, error)
    cdef succeed(self, result)
    cdef fail(self, error)
    cdef seal_reply(self)
    cdef set_result(self, bytes class_name, body)
    cdef set_reply(self, str outcome, reply)
    cpdef finish(self)
    cdef report(self, body)
