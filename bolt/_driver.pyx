"""What the connections of one client or server share on their event loop."""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.time cimport monotonic
from libc.math cimport INFINITY

from asyncio import _get_running_loop
from collections import deque
from contextvars import Context

cdef double LONGEST_TIMER = 3600


@cython.final
cdef class Driver:
    """One timer for all deadlines, and one wake-up for all posts from other threads.

    Everything that it runs has an empty context, never that of the caller who set it off.
    """

    def __init__(self, loop, bint threaded):
        """`threaded` says that the links do their I/O on whichever thread calls."""
        self.loop, self.threaded = loop, threaded
        self.context, self.tasks = Context(), set()
        self.finished = loop.create_future()
        self.finished.set_result(None)
        self.deadlines, self.timer_due = Deadlines(), INFINITY
        self.mailbox, self.batches = deque(), Batches(self.soon)

    cpdef bint on_loop(self) except -1:
        # Before Python 3.12, asking asyncio costs a system call.
        if self.batches.gathering:
            return self.batches.thread == PyThread_get_thread_ident()
        return _get_running_loop() is self.loop

    def spawn(self, coroutine):
        task = self.loop.create_task(coroutine, context=Context())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard, context=self.context)
        return task

    def later(self, double delay, callback):
        return self.loop.call_later(min(delay, LONGEST_TIMER), callback, context=self.context)

    def soon(self, callback):
        self.loop.call_soon(callback, context=self.context)

    def stop(self):
        if self.timer is not None:
            self.timer.cancel()
        self.timer, self.timer_due = None, INFINITY

    # Posts

    cpdef post(self, callback):
        """Runs `callback` on the loop, in order with other posts. Any thread may call it."""
        self.mailbox.append(callback)
        if self.mail_announced:
            return
        self.mail_announced = True
        try:
            self.loop.call_soon_threadsafe(self._open_mail, context=self.context)
        except RuntimeError:
            # The loop has closed, and with it whatever the callback was for.
            self.mailbox.clear()
            self.mail_announced = False

    cpdef _open_mail(self):
        self.mail_announced = False
        self.batches.begin()
        take = self.mailbox.popleft
        try:
            for _ in range(len(self.mailbox)):
                take()()
        except BaseException:
            self.soon(self._open_mail)  # The loop reports the error, and the rest must not wait for it.
            raise
        finally:
            self.batches.end()

    # Deadlines

    cdef watch(self, Pending entry):
        self.deadlines.add(entry)
        if entry.deadline < self.timer_due:
            self.timer_due = entry.deadline
            self.post(self._expire_due)

    def _expire_due(self):
        self.stop()
        cdef Pending entry = self.deadlines.earliest()
        cdef double now = monotonic()
        while entry is not None and entry.deadline <= now:
            self.deadlines.remove(entry)
            entry.expire()
            entry = self.deadlines.earliest()
        if entry is not None:
            self.timer_due = entry.deadline
            # uvloop counts whole milliseconds, and would spin on less.
            self.timer = self.later(max(entry.deadline - now, 0.001), self._expire_due)

    # Reads

    cdef bint begin_read(self, int fd) noexcept:
        """Says whether the read before this one was from the same socket, so that others are unlikely."""
        self.reading_alone, self.latest_reader = self.latest_reader == fd, fd
        self.batches.begin()
        return self.reading_alone

    cdef after_reads(self, set_to_work):
        """Once all that waits has been read, calls a function that sets other threads to work."""
        if self.reading_alone:
            self.after_this_read = set_to_work
        else:
            self.loop.call_soon(self._collect, set_to_work, context=self.context)

    cdef end_read(self):
        set_to_work, self.after_this_read, self.reading_alone = self.after_this_read, None, False
        self.batches.end_read()
        if set_to_work is not None:
            self._collect(set_to_work)

    cpdef _collect(self, set_to_work):
        # What those threads post meanwhile need not wake the loop.
        self.mail_announced = True
        try:
            set_to_work()
        finally:
            self._open_mail()
