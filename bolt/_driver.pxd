cimport cython

from bolt._pending cimport Deadlines, Pending


@cython.final
cdef class Driver:
    cdef readonly object loop
    cdef readonly bint threaded
    cdef object context
    cdef readonly set tasks

    cdef readonly Deadlines deadlines
    cdef object timer
    cdef double timer_due

    cdef object mailbox
    cdef bint mail_announced

    cdef bint batching, flush_scheduled
    cdef list unflushed

    cpdef bint on_loop(self) except -1
    cpdef post(self, callback)
    cdef watch(self, Pending entry)
    cdef bint defer_flush(self) except -1
    cdef end_batch(self)
