cimport cython

from bolt._waiters cimport Bell


@cython.final
cdef class Relay:
    cdef dict waiting, answered
    cdef Bell runner  # Rung, and not yet awake.
    cdef bint gil_is_free  # As far as it knows: the last caller to wake has gone back to sleep.

    cdef wait(self, Bell bell, double seconds)
    cdef answer(self, Bell bell)
    cdef bint rouse_one(self) except -1
    cdef pass_on(self)
