"""Short waits, for a socket or for another thread."""

from cpython.time cimport monotonic
from libc.math cimport ceil


cdef extern from "<poll.h>" nogil:
    struct pollfd:
        int fd
        short events
        short revents
    int poll(pollfd* fds, unsigned long count, int milliseconds)
    short POLLIN

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef enum:
    # Going to sleep and being woken takes about half of this. Only a peer on the same machine is so prompt.
    PROMPT_MICROSECONDS = 80


cdef inline bint is_prompt(double seconds) noexcept:
    return seconds * 1e6 < PROMPT_MICROSECONDS


cdef inline bint await_awake(int fd) noexcept:
    """For a peer that was prompt last time: waits as long as a prompt one takes, without going to sleep."""
    cdef pollfd watched = pollfd(fd, POLLIN, 0)
    cdef double until = monotonic() + PROMPT_MICROSECONDS / 1e6
    with nogil:
        while poll(&watched, 1, 0) == 0 and monotonic() < until:
            sched_yield()  # The peer may need this very core.
    return watched.revents != 0


cdef inline bint await_asleep(int fd, double seconds) noexcept:
    """False after a signal, too."""
    cdef pollfd watched = pollfd(fd, POLLIN, 0)
    with nogil:
        poll(&watched, 1, <int>ceil(seconds * 1000) if seconds > 0 else 0)
    return watched.revents != 0


cdef inline bint await_flag(const volatile bint* flag, int microseconds) noexcept nogil:
    """Waits awake for another thread to raise it."""
    cdef double until = monotonic() + microseconds / 1e6
    while not flag[0] and monotonic() < until:
        sched_yield()
    return flag[0]
