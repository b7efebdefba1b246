"""What a task or a thread sleeps on."""

cimport cython
from cpython.contextvars cimport PyContext_Enter, PyContext_Exit
from cpython.pythread cimport PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock

from bolt._polling cimport await_flag


cdef extern from "Python.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int interruptible)
    int ACQUIRED "PY_LOCK_ACQUIRED"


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

    cpdef ring(self):
        self.rung = True
        if self.sleeping:
            self.sleeping = False
            PyThread_release_lock(self.lock)

    def lend(self, int patience):
        """Rings, and leaves the GIL to its thread for up to `patience` µs. Says whether that sleeps again.

        A thread that wakes to a taken GIL sleeps a second time, and this one would have to be woken too.
        """
        cdef bint returned = False
        self.rung = True
        if self.sleeping:
            self.sleeping = self.parked = False
            with nogil:
                PyThread_release_lock(self.lock)
                returned = await_flag(&self.parked, patience)
        return returned

    cpdef bint wait(self, double seconds) except -1:
        """Says whether it was rung. It also returns on a signal, which the caller must check for."""
        return self.sleep(seconds, &self.parked, 0)

    cdef bint sleep(self, double seconds, bint* gil_is_free, int patience) except -1:
        """Raises the flag while asleep. Once rung, it gives others `patience` µs to raise it again."""
        cdef bint woken
        # A lone caller reads its own reply and never sleeps, so the lock is made on demand.
        if self.lock == NULL:
            self.lock = PyThread_allocate_lock()
            if self.lock == NULL:
                raise MemoryError
            PyThread_acquire_lock_timed(self.lock, 0, False)
        if not self.rung:
            self.sleeping = True
            with nogil:
                gil_is_free[0] = True
                woken = PyThread_acquire_lock_timed(self.lock, microseconds(seconds), True) == ACQUIRED
                if woken and patience:
                    await_flag(gil_is_free, patience)
            gil_is_free[0] = False
            if not woken and not self.sleeping:  # A ring came late.
                with nogil:
                    PyThread_acquire_lock_timed(self.lock, -1, False)
        woken, self.sleeping, self.rung = self.rung, False, False
        return woken


cdef inline long long microseconds(double seconds) noexcept nogil:
    return <long long>(max(seconds, 0) * 1e6) + 1
