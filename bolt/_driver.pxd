cimport cython

from bolt._batches cimport Batches
from bolt._pending cimport Deadlines, Pending


@cython.final
cdef class Driver:
    cdef readonly object loop
    cdef readonly bint threaded
    cdef object context
    cdef object finished  # A done future. A task resumes fastest when its wake-up is given a real one.
    cdef readonly set tasks

    cdef readonly Deadlines deadlines
    cdef object timer
    cdef double timer_due

    cdef object mailbox
    cdef bint mail_announced

    cdef Batches batches
    cdef int latest_reader

    cpdef bint on_loop(self) except -1
    cpdef post(self, callback)
    cdef watch(self, Pending entry)
