cimport cython


cdef class TaskWaiter:
    cdef readonly object _loop
    cdef public bint _asyncio_future_blocking
    cdef object wakeup
    cdef object context
    cdef bint woken

    cdef wake_now(self)
    cdef wake_soon(self)
    cdef on_cancel(self)


@cython.final
cdef class Bell:
    cdef object lock
    cdef bint rung
    cdef bint sleeping

    cdef ring(self)
    cdef wait(self, double seconds)
