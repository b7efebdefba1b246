"""Runs `async def` handlers at once, each as a task of its own.

Most handlers never suspend, and making a task costs more than the rest of such a call. So a real task
waits, and stands as the current one during a handler's first step. It takes over if the handler suspends.
Afterwards it waits again, unless anything that the handler did to it could be noticed by a later one.
"""

cimport cython
from cpython.contextvars cimport PyContext_Exit
from cpython.object cimport PyObject
from cpython.ref cimport _Py_REFCNT
from cpython.time cimport monotonic

from bolt._waiters cimport TaskWaiter

import asyncio
from asyncio import _enter_task, _leave_task
from collections import deque
from contextvars import Context
from weakref import getweakrefcount

from bolt._core import failures


cdef extern from "Python.h":
    int PyIter_Send(object iterator, object value, PyObject** result) except -1
    int PYGEN_RETURN
    void Py_DECREF(object)

cdef enum:
    MOST_IDLE = 512
    OWN_REFERENCES = 2  # To a waiting task: its runner's, and that of the callback that wakes it.


@cython.final
cdef class TaskPool:
    def __init__(self, Driver driver):
        self.driver = driver
        self.ready, self.idle, self.unvetted, self.runners = deque(), [], [], set()

    cdef run(self, Request request):
        """Only for callbacks of the loop. Handlers start in the order of these calls."""
        cdef Runner runner
        while self.idle and not self.ready:
            runner = self.idle.pop()
            if not runner.retired:
                return runner.start_now(request)
        self.ready.append(request)
        self.runners.add(Runner(self))

    def _vet_all(self):
        while self.unvetted:
            (<Runner>self.unvetted.pop()).vet()

    def close(self):
        """Cancels the handlers that still run, and returns all the tasks."""
        self.closed = True
        tasks = {(<Runner>runner).task for runner in self.runners}
        for task in tasks:
            task.cancel("the connection's owner has closed")
        return tasks


class HandlerTask(asyncio.Task):
    """Notices whatever would outlast the request."""

    def cancel(self, msg=None):
        accepted = super().cancel(msg)
        retire(self)
        return accepted

    def add_done_callback(self, callback, **options):
        super().add_done_callback(callback, **options)
        retire(self)

    def set_name(self, name):
        super().set_name(name)
        retire(self)

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        retire(self)

    def get_context(self):
        cdef Request request = (<Runner>self.get_coro()).request
        return Context() if request is None else request.variables


cdef retire(task):
    (<Runner>task.get_coro()).retire()


@cython.final
cdef class Runner:
    """The coroutine of a pooled task. It steps one handler after another, each in its own context."""

    cdef TaskPool pool
    cdef object task
    cdef TaskWaiter waiter
    cdef Request request
    cdef Py_ssize_t own_weak_references
    cdef object awaited
    cdef bint started, waiting, retired

    def __init__(self, TaskPool pool):
        self.pool = pool
        self.waiter = TaskWaiter()
        self.waiter.driver = pool.driver
        self.task = HandlerTask(self, loop=pool.driver.loop, name="bolt handler", context=Context())
        asyncio.Task.__setattr__(self.task, "_log_destroy_pending", False)
        self.own_weak_references = getweakrefcount(self.task)

    cdef vet(self):
        """Lets a waiting task be used again, if no one else knows of it."""
        if not self.waiting:
            return
        if (
            not self.retired
            and _Py_REFCNT(<PyObject*>self.task) == OWN_REFERENCES
            and getweakrefcount(self.task) == self.own_weak_references
            and len(self.pool.idle) < MOST_IDLE
        ):
            self.pool.idle.append(self)
        else:
            self.retire()

    cdef retire(self):
        self.retired = True
        if self.waiting:
            self.waiter.wake_soon()

    cdef start_now(self, Request request):
        loop = self.pool.driver.loop
        # No clock is read for a request that has not waited: the last reply's time is as good.
        if request.coroutine is not None or request.begin(request.channel.last_write):
            self.request, self.waiting = request, False
            _enter_task(loop, self.task)
            try:
                awaited = self.step_handler(None)
            finally:
                _leave_task(loop, self.task)
            if awaited is not self:
                self.awaited = (awaited,)
                return self.waiter.wake_now()
            self.request, self.waiting = None, True
        request.finish()
        self.vet()

    cdef advance(self, error):
        """One step of the task. Returns what the task is to wait for, or the runner itself at the end."""
        handed_over, self.awaited, self.waiting = self.awaited, None, False
        if handed_over is not None:
            awaited = handed_over[0]
            # A cancellation from within the first step goes to what is awaited, as with any task.
            if error is None or (awaited is not None and awaited.cancel(*error.args)):
                return awaited
        if not self.started:
            self.started = True
            self.take_request(error)
        if self.request is not None:
            awaited = self.step_handler(error)
            if awaited is not self:
                return awaited
            request, self.request, error = self.request, None, None
            request.finish()
        if self.retired or self.pool.closed:
            self.pool.runners.discard(self)
            self.task = None
            if error is not None:
                raise error
            return self
        # Its references can be counted only once the task has stopped running.
        if not self.pool.unvetted:
            self.pool.driver.soon(self.pool._vet_all)
        self.pool.unvetted.append(self)
        self.waiting, self.waiter._asyncio_future_blocking = True, True
        return self.waiter

    cdef take_request(self, error):
        cdef Request request = self.pool.ready.popleft()
        if request.coroutine is None and error is not None:
            request.set_reply("busy", failures.refusal(failures.DRAINING))
        elif request.coroutine is not None or request.begin(monotonic()):
            self.request = request
            return
        request.finish()

    cdef step_handler(self, error):
        cdef Request request = self.request
        cdef PyObject* outcome
        cdef bint returned = False
        request.enter()
        try:
            if request.coroutine is None:
                request.coroutine = request.call_handler()
            if error is None:
                returned = PyIter_Send(request.coroutine, None, &outcome) == PYGEN_RETURN
                result = <object>outcome
                Py_DECREF(result)
            else:
                result = request.coroutine.throw(error)
        except StopIteration as stop:
            request.succeed(stop.value)
        except BaseException as failure:
            request.fail(failure)
            if isinstance(failure, KeyboardInterrupt):
                self.pool.driver.soon(interrupt)
        else:
            if not returned:
                return result
            request.succeed(result)
        finally:
            PyContext_Exit(request.variables)
        return self

    # The coroutine protocol

    def __next__(self):
        awaited = self.advance(None)
        if awaited is self:
            raise StopIteration
        return awaited

    def send(self, value):
        return next(self)

    def throw(self, error):
        awaited = self.advance(error)
        if awaited is self:
            raise StopIteration
        return awaited

    def close(self):
        pass

    def __await__(self):
        return self

    def __getattr__(self, name):
        # Debuggers, Task.get_stack and anyio look at the coroutine's frame.
        if self.request is None or not name.startswith(("cr_", "__qualname__")):
            raise AttributeError(name)
        return getattr(self.request.coroutine, name)


def interrupt():
    raise KeyboardInterrupt
