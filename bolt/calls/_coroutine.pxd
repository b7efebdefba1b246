cimport cython

from bolt._waiters cimport TaskWaiter
from bolt.calls._call cimport Call


@cython.final
cdef class CallCoroutine(TaskWaiter):
    cdef Call call
    cdef bint started, cancelled

    cdef bint advance(self) except -1
    cdef outcome(self)
    cdef discard(self)


cdef CallCoroutine coroutine_of(Call call)
