"""The calling methods, in their two styles. Clients and connections inherit them."""

from cpython.time cimport monotonic

from bolt._waiters cimport Bell
from bolt.calls._call cimport Target
from bolt.calls._coroutine cimport coroutine_of
from bolt.calls._messages cimport message_operation
from bolt.calls._options cimport seconds

from bolt.calls._messages import Heartbeat
from bolt.calls.futures import CallFuture, ThreadCallFuture


cdef class Caller:
    """`AsyncCaller`'s calls are coroutines, and `BlockingCaller`'s block."""

    def __init__(self, Origin origin not None, Options options not None):
        self._origin, self._options = origin, options

    def with_options(self, **changes):
        """A cheap view on the same connections, whose calls have these options."""
        cdef Caller view = type(self).__new__(type(self))
        view._origin, view._options = self._origin, self._options.changed(changes)
        view.__dict__ = self.__dict__
        return view

    def invoke(self, request, *, class_name=None, returns=None, timeout=None, headers=None):
        """Sends a bare message and gives the reply, decoded as the type `returns` if there is one."""
        return self.perform(self.new_message(request, class_name, returns, False, timeout, headers))

    def oneway(self, request, *, class_name=None, timeout=None, headers=None):
        """Sends a bare message that gets no reply. Waits only for a connection and for room."""
        return self.perform(self.new_message(request, class_name, None, True, timeout, headers))

    def submit(self, request, *, class_name=None, returns=None, timeout=None, headers=None):
        """Starts a call and returns a future for its reply. It raises only if the call cannot start."""
        return self.future_of(self.new_message(request, class_name, returns, False, timeout, headers))

    def _heartbeat(self, timeout):
        cdef Call call = self.new_call(Heartbeat(self._options.format), "", False)
        call.timeout = seconds("timeout", timeout)
        return self.perform(call)

    cdef Call new_call(self, Operation operation, request, bint oneway):
        cdef Call call = Call.__new__(Call)
        call.origin, call.options = self._origin, self._options
        call.operation, call.request, call.oneway = operation, request, oneway or operation.oneway
        return call

    cdef Call new_message(self, request, class_name, returns, bint oneway, timeout, headers):
        operation = message_operation(self._options, request, class_name, returns)
        cdef Call call = self.new_call(operation, request, oneway)
        if timeout is not None:
            call.timeout = seconds("timeout", timeout)
        if headers is not None:
            call.options = self._options.changed({"headers": headers})
        return call

    cdef perform(self, Call call):
        raise NotImplementedError

    cdef future_of(self, Call call):
        raise NotImplementedError


cdef class AsyncCaller(Caller):
    async def ping(self, *, timeout=None):
        """Sends a heartbeat, and returns the seconds until its answer."""
        cdef double started = monotonic()
        await self._heartbeat(timeout)
        return monotonic() - started

    cdef perform(self, Call call):
        return coroutine_of(call)

    cdef future_of(self, Call call):
        call.prepare()
        cdef Target target = self._origin.target_on_running_loop(call)
        future = CallFuture(call)
        call.on_done = future.settle
        call.start(target, True)
        return future


cdef class BlockingCaller(Caller):
    def ping(self, *, timeout=None):
        """Sends a heartbeat, and returns the seconds until its answer."""
        cdef double started = monotonic()
        self._heartbeat(timeout)
        return monotonic() - started

    cdef perform(self, Call call):
        call.prepare()
        cdef Target target = self._origin.target_for(call)
        if target.driver.on_loop():
            call.refuse(RuntimeError("A blocking call would stop the loop that serves it; await it instead"))
        call.bell = Bell.__new__(Bell)
        try:
            call.start(target, target.driver.threaded)
            call.wait()
        finally:
            call.abandon()
        return call.outcome()

    cdef future_of(self, Call call):
        call.prepare()
        cdef Target target = self._origin.target_for(call)
        future = ThreadCallFuture(call, self._origin.completions)
        call.on_done = future.settle
        call.start(target, target.driver.threaded)
        return future
