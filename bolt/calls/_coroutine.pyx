"""A call as a coroutine.

It is also what its task waits on, where an `async def` would take three objects for the two jobs.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF

from bolt.calls._call cimport Target

from asyncio import CancelledError
from warnings import warn


cdef extern from "Python.h":
    ctypedef enum PySendResult:
        PYGEN_RETURN
        PYGEN_NEXT
        PYGEN_ERROR

    ctypedef struct PyAsyncMethods:
        PySendResult (*am_send)(PyObject* self, PyObject* value, PyObject** result) except PYGEN_ERROR

    ctypedef struct AsyncType "PyTypeObject":
        PyAsyncMethods* tp_as_async


@cython.final
cdef class CallCoroutine(TaskWaiter):
    """Like any coroutine it does nothing, and its deadline does not run, until it is awaited."""

    cdef bint advance(self) except -1:
        """Says whether the call has ended. If not, the task is to wait on this object."""
        cdef Call call = self.call
        cdef Target target
        if call is None:
            if self.cancelled:  # And then uncancelled, which does not bring the call back.
                raise CancelledError
            raise RuntimeError("cannot reuse already awaited coroutine")
        if not self.started:
            self.started = True
            try:
                call.prepare()
                target = call.origin.target_on_running_loop(call)
                self.driver, call.waiter = target.driver, self
                call.start(target, True)
            except BaseException:
                self.discard()
                raise
        if not call.done:
            self._asyncio_future_blocking = True
        return call.done

    cdef outcome(self):
        call, self.call = self.call, None
        return call.outcome()

    cdef discard(self):
        call, self.call = self.call, None
        if call is not None:
            call.abandon()

    cdef on_cancel(self):
        self.cancelled = True
        self.discard()

    def __await__(self):
        return self

    def __next__(self):
        if self.advance():
            raise StopIteration(self.outcome())
        return self

    def send(self, value):
        return next(self)

    def throw(self, error, value=None, traceback=None):
        self.discard()
        raise error if value is None else value

    def close(self):
        self.discard()

    def __dealloc__(self):
        if self.call is not None and not self.started and self.call.operation is not None:
            warn(f"the call of {self.call.operation.name} was never awaited", RuntimeWarning)

    # What inspect.getcoroutinestate reads, for anyio.

    cr_running = False

    @property
    def cr_suspended(self):
        return self.started and self.call is not None

    @property
    def cr_frame(self):
        return None


cdef CallCoroutine coroutine_of(Call call):
    cdef CallCoroutine coroutine = CallCoroutine.__new__(CallCoroutine)
    coroutine.call = call
    return coroutine


cdef PySendResult send(PyObject* self, PyObject* value, PyObject** result) except PYGEN_ERROR:
    result[0] = NULL
    cdef bint ended = (<CallCoroutine>self).advance()
    answer = (<CallCoroutine>self).outcome() if ended else <object>self
    Py_INCREF(answer)
    result[0] = <PyObject*>answer
    return PYGEN_RETURN if ended else PYGEN_NEXT


# Cython has no special method for this slot, which returns a result without raising StopIteration.
(<AsyncType*>CallCoroutine).tp_as_async.am_send = send
