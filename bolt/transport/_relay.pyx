"""The callers who sleep while another reads their replies."""

cimport cython

cdef enum:
    TURN_MICROSECONDS = 20  # A caller that goes straight on to its next call needs less.


@cython.final
cdef class Relay:
    """Wakes them one at a time, each waking the next. Woken together, they would sleep again for the GIL."""

    def __cinit__(self):
        self.waiting, self.answered = {}, {}

    cdef wait(self, Bell bell, double seconds):
        self.waiting[bell] = None
        try:
            bell.sleep(seconds, &self.gil_is_free, TURN_MICROSECONDS)
        finally:
            self.waiting.pop(bell, None)
            self.answered.pop(bell, None)
            if self.runner is bell:
                self.pass_on()

    cdef answer(self, Bell bell):
        if self.waiting.pop(bell, False) is False:
            return bell.ring()
        self.answered[bell] = None
        if self.runner is None:
            self.pass_on()

    cdef bint rouse_one(self) except -1:
        """Wakes a caller that has no reply yet, if there is one."""
        for bell in self.waiting:
            (<Bell>bell).ring()
            return True
        return False

    cdef pass_on(self):
        self.runner = <Bell>next(iter(self.answered), None)
        if self.runner is not None:
            self.runner.ring()
