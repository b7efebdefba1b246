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
    cdef bint reading_alone
    cdef object after_this_read

    cpdef bint on_loop(self) except -1
    cpdef post(self, callback)
    cpdef _open_mail(self)
    cdef watch(self, Pending entry)
    cdef bint begin_read(self, int fd) noexcept
    cdef after_reads(self, set_to_work)
    cdef end_read(self)
    cpdef _collect(self, set_to_work)
