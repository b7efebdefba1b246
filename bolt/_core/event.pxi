# What a thread sleeps on.

@cython.final
cdef class Event:
    """Wakes one thread. It stays set until that thread's next wait returns.

    `threading.Event` is Python code, in which a signal handler could run while the engine is mid-change.
    """

    cdef PyThread_type_lock lock  # Made on demand, as a lone caller reads its own reply and never sleeps.
    cdef bint is_set
    cdef bint is_sleeping  # Whoever clears it, other than the sleeper, releases the lock once.

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cpdef void set(self) noexcept:
        self.is_set = True
        if self.is_sleeping:
            self.is_sleeping = False
            PyThread_release_lock(self.lock)

    cpdef bint wait(self, double seconds) except -1:
        """Says whether it was set. It also returns on a signal, which the caller must check for."""
        cdef bint woken
        cdef long long microseconds = <long long>(max(seconds, 0) * 1e6) + 1
        if self.lock == NULL:
            self.lock = PyThread_allocate_lock()
            if self.lock == NULL:
                raise MemoryError
            PyThread_acquire_lock_timed(self.lock, 0, False)
        if not self.is_set:
            self.is_sleeping = True
            with nogil:
                woken = PyThread_acquire_lock_timed(self.lock, microseconds, True) == PY_LOCK_ACQUIRED
            if not woken and not self.is_sleeping:  # It was set just after the time ran out.
                PyThread_acquire_lock_timed(self.lock, 0, False)
        woken, self.is_sleeping, self.is_set = self.is_set, False, False
        return woken
