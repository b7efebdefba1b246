cimport cython

cdef enum:
    SMALLEST_BATCH = 8
    BATCH_MICROSECONDS = 500  # No frame is held back for longer, if the loop is free to send it.


cdef class Holder:
    cdef bint holding
    cdef Py_ssize_t held_calls
    cdef double holding_since

    cdef send_held(self)
    cdef after_lone_batch(self)


@cython.final
cdef class Batches:
    cdef object soon
    cdef object holders
    cdef Py_ssize_t held_calls
    cdef bint gathering, turn_end_scheduled, has_read
    cdef unsigned long thread

    cdef bint hold(self, Holder holder, Py_ssize_t calls, Py_ssize_t calls_in_flight) except -1
    cdef void begin(self) noexcept
    cdef end_read(self)
    cdef end(self)
    cdef bint waits_for_turn_end(self) except -1
    cdef Holder send_oldest(self)


cdef inline Py_ssize_t full_batch(Py_ssize_t calls_in_flight) noexcept:
    # With half of the calls held back and half on their way, both ends work at once, at the fewest writes.
    return max(SMALLEST_BATCH, calls_in_flight >> 1)


cdef inline bint is_overdue(double held_since, double now) noexcept:
    return (now - held_since) * 1e6 > BATCH_MICROSECONDS
