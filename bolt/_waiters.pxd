cimport cython
from cpython.pythread cimport PyThread_type_lock

from bolt._driver cimport Driver


cdef class TaskWaiter:
    cdef Driver driver
    cdef public object _asyncio_future_blocking  # None until it is waited on, or it would pass for a future.
    cdef object wakeup
    cdef object context

    cdef wake_now(self)
    cdef wake_soon(self)
    cdef on_cancel(self)


@cython.final
cdef class Bell:
    cdef PyThread_type_lock lock
    cdef bint rung
    cdef bint sleeping  # Whoever clears it, other than the sleeper, releases the lock once.
    cdef bint parked  # Its thread has let go of the GIL.

    cpdef ring(self)
    cpdef bint wait(self, double seconds) except -1
    cdef bint sleep(self, double seconds, bint* gil_is_free, int patience) except -1
