# A call as a coroutine.

@cython.final
@cython.no_gc
cdef class CallCoroutine(FutureLike):
    """Like any coroutine it does nothing, and its deadline does not run, until it is awaited.

    It is also the future that its task waits on. Unlike a real one it resumes the task at once, from the
    scheduler's job, so that the calls which a batch of replies leads to can leave as one batch too.
    """

    cdef Call call
    cdef Scheduler scheduler
    cdef object wakeup, context  # Of the task, while it waits.
    cdef bint started, cancelled

    cdef bint step(self) except -1:
        """Says whether the call has ended. If not, the task is to wait on this object."""
        cdef Call call = self.call
        if call is None:
            if self.cancelled:  # And then uncancelled, which does not bring the call back.
                raise asyncio.CancelledError
            raise RuntimeError("cannot reuse already awaited coroutine")
        if not self.started:
            self.started = True
            try:
                call.prepare(True)
                self.scheduler, call.coroutine = call.destination.scheduler, self
                call.start()
                if call.news != NO_NEWS:  # A one-way message is usually written by now.
                    call.advance()
            except BaseException:
                self.discard()
                raise
        if not call.done:
            self.mark_awaited(self.scheduler.loop)
        return call.done

    cdef outcome(self):
        call, self.call = self.call, None
        return call.outcome()

    cdef int discard(self) except -1:
        call, self.call = self.call, None
        if call is not None:
            call.abandon()

    cdef int resume_task(self) except -1:
        wakeup, context = self.wakeup, self.context
        self.wakeup = self.context = None
        if wakeup is not None:
            PyContext_Enter(context)
            try:
                wakeup(self.scheduler.done_future)
            finally:
                PyContext_Exit(context)

    # The future's protocol

    @cython.binding(False)
    def add_done_callback(self, wakeup, *, context):
        self.wakeup, self.context = wakeup, context
        if self.call is not None and self.call.news != NO_NEWS:
            self.scheduler.submit(self.call)

    def cancel(self, msg=None):
        self.cancelled = True
        self.discard()
        wakeup, context = self.wakeup, self.context
        self.wakeup = self.context = None
        if wakeup is not None:
            self.scheduler.loop.call_soon(wakeup, self.scheduler.done_future, context=context)
        return False  # The task then raises CancelledError itself, with its own message.

    # The coroutine's protocol

    def __await__(self):
        return self

    def __next__(self):
        if self.step():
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


cdef PySendResult send_to_call(PyObject* self, PyObject* value, PyObject** result) except PYGEN_ERROR:
    result[0] = NULL
    cdef bint ended = (<CallCoroutine>self).step()
    answer = (<CallCoroutine>self).outcome() if ended else <object>self
    Py_INCREF(answer)
    result[0] = <PyObject*>answer
    return PYGEN_RETURN if ended else PYGEN_NEXT


set_send_slot(CallCoroutine, send_to_call)
