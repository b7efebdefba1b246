cimport cython
from libc.stdint cimport int16_t, uint8_t

from bolt._codec cimport FrameView
from bolt._connection cimport Channel, Outgoing
from bolt._driver cimport Driver
from bolt._waiters cimport TaskWaiter
from bolt.calls._options cimport Options
from bolt.calls._outgoing_rpc cimport OutgoingRpc
from bolt.dispatch._context cimport Context

cdef class Call


cdef class Operation:
    cdef readonly str name
    cdef readonly object service
    cdef str service_name, method_name
    cdef bytes header
    cdef readonly object format
    cdef uint8_t serializer
    cdef int16_t command
    cdef double timeout
    cdef bint oneway, idempotent

    cdef write(self, Call call, request)
    cdef read(self, const FrameView* frame)
    cdef key_of(self, request)


cdef class Lane:
    cdef public tuple channels
    cdef public double timeout
    cdef Py_ssize_t turn

    cdef Channel channel_for(self, Call call)


cdef class Target(Lane):
    cdef readonly Driver driver
    cdef public object choose
    cdef public list ahead
    cdef readonly Py_ssize_t calls, queued_bytes
    cdef readonly dict errors

    cdef Lane lane_for(self, Call call)


cdef class Origin:
    cdef public Target target
    cdef public dict targets
    cdef public object completions

    cdef Target known_target(self, Call call)
    cdef Target target_for(self, Call call)
    cdef Target target_on_running_loop(self, Call call)
    cdef Target resolved(self, Call call)


@cython.final
cdef class Call(Outgoing):
    cdef readonly Operation operation
    cdef Options options
    cdef Target target
    cdef Origin origin  # Keeps the client alive.
    cdef Context parent
    cdef object request
    cdef OutgoingRpc rpc

    cdef readonly double started
    cdef double timeout, final_deadline
    cdef bint open_to_provider
    cdef readonly str peer
    cdef public object history
    cdef bint may_have_run, urgent
    cdef Py_ssize_t charge

    cdef TaskWaiter waiter
    cdef object on_done
    cdef bytes unread_reply
    cdef readonly bint done
    cdef bint settled
    cdef object result, error

    cdef prepare(self)
    cdef refuse(self, error)
    cdef inherit(self, Context parent)
    cdef trace(self)
    cdef set_header(self, bytes header)
    cdef start(self, Target target, bint may_write)
    cdef charge_to_target(self)
    cpdef take_providers_timeout(self, double timeout)
    cpdef send(self, Channel channel)
    cdef send_at(self, Channel channel, double now)
    cdef set_deadline(self, double deadline)
    cdef settle(self, const FrameView* frame)
    cdef take_headers(self, bytes header)
    cdef attempt_failed(self, error)
    cdef finish(self, result, error)
    cpdef abandon(self)
    cdef end(self, result, error)
    cdef wait(self)
    cdef outcome(self)
