"""What a task or a thread sleeps on."""

cimport cython
from cpython.contextvars cimport PyContext_Enter, PyContext_Exit
from cpython.pythread cimport PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock


cdef extern from "Python.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int interruptible)


cdef class TaskWaiter:
    """The part of the future protocol that one awaiting task needs.

    Unlike a future, it can resume the task at once. A batch of replies is then consumed, and the next
    calls are written, within the read that brought it.
    """

    @property
    def _loop(self):
        return self.driver.loop

    def add_done_callback(self, wakeup, *, context):
        self.wakeup, self.context = wakeup, context

    def cancel(self, msg=None):
        self.on_cancel()
        self.wake_soon()
        return False  # The task then raises CancelledError itself, with its own message.

    cdef on_cancel(self):
        pass

    cdef wake_now(self):
        """Only for callbacks of the loop, as one task cannot run inside another."""
        wakeup, context = self.wakeup, self.context
        self.wakeup = self.context = None
        if wakeup is None:
            return
        PyContext_Enter(context)
        try:
            wakeup(self.driver.finished)
        except (KeyboardInterrupt, SystemExit) as stop:
            # These must end the loop, and a transport would swallow them.
            self.driver.loop.call_soon(reraise, stop)
        finally:
            PyContext_Exit(context)

    cdef wake_soon(self):
        wakeup, context = self.wakeup, self.context
        self.wakeup = self.context = None
        if wakeup is not None:
            self.driver.loop.call_soon(wakeup, self.driver.finished, context=context)


def reraise(error):
    raise error


@cython.final
cdef class Bell:
    """Wakes one thread. A ring is remembered until that thread's next wait."""

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef ring(self):
        self.rung = True
        if self.sleeping:
            self.sleeping = False
            PyThread_release_lock(self.lock)

    cdef wait(self, double seconds):
        """Also returns on a signal, which the caller must check for."""
        # A lone caller reads its own reply and never sleeps, so the lock is made on demand.
        if self.lock == NULL:
            self.lock = PyThread_allocate_lock()
            if self.lock == NULL:
                raise MemoryError
        if not self.rung:
            PyThread_acquire_lock_timed(self.lock, 0, False)  # It is held already, unless a ring came late.
            self.sleeping = True
            with nogil:
                PyThread_acquire_lock_timed(self.lock, <long long>(max(seconds, 0) * 1e6) + 1, True)
        self.sleeping = self.rung = False
