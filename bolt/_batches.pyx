"""When the frames that a loop's connections have gathered are sent."""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.time cimport monotonic

from collections import deque


cdef class Holder:
    """A connection that can hold frames back, so that they share a system call."""

    cdef send_held(self):
        raise NotImplementedError

    cdef after_lone_batch(self):
        """No other connection had anything to send."""


@cython.final
cdef class Batches:
    """A lone frame leaves at once. Others wait for the end of the read that led to them, or of the turn."""

    def __init__(self, soon):
        self.soon, self.holders = soon, deque()

    cdef bint hold(self, Holder holder, Py_ssize_t calls, Py_ssize_t calls_in_flight) except -1:
        """Either sees to it that a batch, now of so many calls, is sent, or says that now is the time."""
        if not holder.holding:
            if not self.waits_for_turn_end():
                return False
            holder.holding, holder.holding_since = True, monotonic()
            self.holders.append(holder)
        self.held_calls += calls - holder.held_calls
        holder.held_calls = calls
        # Only the oldest goes, so connections take turns. That keeps their peers fed with fewer on their way.
        cdef Py_ssize_t most = full_batch(calls_in_flight)
        if calls and self.held_calls >= (most if len(self.holders) == 1 else most * 4 // 3):
            self.send_oldest()
        return True

    cdef bint waits_for_turn_end(self) except -1:
        if self.gathering or self.turn_end_scheduled:
            return True
        self.turn_end_scheduled = True
        self.soon(self._end_turn)
        return False

    cdef void begin(self) noexcept:
        self.gathering, self.thread = True, PyThread_get_thread_ident()

    cdef end_read(self):
        # Frames spread over several connections make thin batches, which the turn's other reads can fill.
        if len(self.holders) > 1 or self.turn_end_scheduled:
            self.gathering, self.has_read = False, True
            self.waits_for_turn_end()
        else:
            self.end()

    def _end_turn(self):
        had_read, self.has_read = self.has_read, False
        # So can the next turn's, for as long as replies keep coming.
        if had_read and self.held_calls and len(self.holders) > 1:
            if not is_overdue((<Holder>self.holders[0]).holding_since, monotonic()):
                return self.soon(self._end_turn)
        self.turn_end_scheduled = False
        self.end()

    cdef end(self):
        self.gathering = False
        if len(self.holders) == 1:
            self.send_oldest().after_lone_batch()
        while self.holders:
            self.send_oldest()

    cdef Holder send_oldest(self):
        cdef Holder holder = <Holder>self.holders.popleft()
        self.held_calls -= holder.held_calls
        holder.holding, holder.held_calls = False, 0
        holder.send_held()
        return holder
