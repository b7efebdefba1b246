"""The calling methods, in their two styles. Clients and connections inherit them."""

cimport cython
from cpython.time cimport monotonic

from bolt._waiters cimport Bell, TaskWaiter
from bolt.calls._messages cimport message_operation
from bolt.calls._options cimport seconds

from asyncio import _get_running_loop

from bolt.calls._messages import Heartbeat
from bolt.calls.futures import CallFuture, ThreadCallFuture


cdef class Origin:
    """What a client and its views share. While `target` is set and fits, it spares them `resolve`."""

    def resolve(self, service):
        return self.target


cdef class Caller:
    def __init__(self, Origin origin not None, Options options not None):
        self._origin, self._options = origin, options

    def with_options(self, **changes):
        """A cheap view on the same connections, whose calls have these options."""
        cdef Caller view = type(self).__new__(type(self))
        view._origin, view._options = self._origin, self._options.changed(changes)
        view.__dict__ = self.__dict__
        return view

    def submit(self, request, *, class_name=None, returns=None, timeout=None, headers=None):
        """Starts a call and returns a future for its reply. Only a request that cannot be encoded raises."""
        return self.future_of(self.new_message(request, class_name, returns, False, timeout, headers))

    cdef Call new_call(self, Operation operation, request, bint oneway, timeout, headers):
        cdef Call call = Call.__new__(Call)
        call.owner, call.oneway = self._origin, oneway
        call.prepare(self._options, operation, request, seconds("timeout", timeout), headers)
        return call

    cdef Call new_message(self, request, class_name, returns, bint oneway, timeout, headers):
        operation = message_operation(self._options, request, class_name, returns)
        return self.new_call(operation, request, oneway, timeout, headers)

    cdef perform(self, Operation operation, request, bint oneway):
        """Makes a call in this caller's style: returns a coroutine, or blocks."""
        raise NotImplementedError

    cdef future_of(self, Call call):
        raise NotImplementedError


@cython.final
cdef class CallWaiter(TaskWaiter):
    cdef Call call

    cdef on_cancel(self):
        self.call.abandon()


cdef class AsyncCaller(Caller):
    async def invoke(self, request, *, class_name=None, returns=None, timeout=None, headers=None):
        """Sends a bare message and returns the reply, decoded as the type `returns` if that is given."""
        cdef Call call = self.new_message(request, class_name, returns, False, timeout, headers)
        try:
            await self.launch(call)
        finally:
            call.abandon()
        return call.outcome()

    async def oneway(self, request, *, class_name=None, timeout=None, headers=None):
        """Sends a bare message that gets no reply. Waits only for a connection and for room."""
        operation = message_operation(self._options, request, class_name, None)
        await self._perform(operation, request, True, timeout, headers)

    async def ping(self, *, timeout=None):
        """Sends a heartbeat, and returns the seconds until its answer."""
        cdef double started = monotonic()
        await self._perform(Heartbeat(self._options.format), "", False, timeout, None)
        return monotonic() - started

    cdef perform(self, Operation operation, request, bint oneway):
        return self._perform(operation, request, oneway, None, None)

    async def _perform(self, Operation operation, request, bint oneway, timeout, headers):
        # `invoke` repeats these lines, to spare its calls a second coroutine.
        cdef Call call = self.new_call(operation, request, oneway, timeout, headers)
        try:
            await self.launch(call)
        finally:
            call.abandon()
        return call.outcome()

    cdef launch(self, Call call):
        cdef Target target = self.target_for(call)
        cdef CallWaiter waiter = CallWaiter.__new__(CallWaiter)
        waiter._loop, waiter.call, call.waiter = target.driver.loop, call, waiter
        call.start(target, True)
        return waiter

    cdef Target target_for(self, Call call):
        cdef Target target = self._origin.target
        loop = _get_running_loop()
        if target is None or target.driver.loop is not loop:
            target = resolve(self._origin, call)
            if target.driver.loop is not loop:
                refuse(call, RuntimeError("This connection belongs to another event loop; use its `blocking`"))
        return target

    cdef future_of(self, Call call):
        cdef Target target = self.target_for(call)
        future = CallFuture(call)
        call.on_done = future.settle
        call.start(target, True)
        return future


cdef class BlockingCaller(Caller):
    def invoke(self, request, *, class_name=None, returns=None, timeout=None, headers=None):
        """Sends a bare message and returns the reply, decoded as the type `returns` if that is given."""
        return self.run(self.new_message(request, class_name, returns, False, timeout, headers))

    def oneway(self, request, *, class_name=None, timeout=None, headers=None):
        """Sends a bare message that gets no reply. Waits only for a connection and for room."""
        self.run(self.new_message(request, class_name, None, True, timeout, headers))

    def ping(self, *, timeout=None):
        """Sends a heartbeat, and returns the seconds until its answer."""
        cdef Call call = self.new_call(Heartbeat(self._options.format), "", False, timeout, None)
        self.run(call)
        return monotonic() - call.started

    cdef perform(self, Operation operation, request, bint oneway):
        return self.run(self.new_call(operation, request, oneway, None, None))

    cdef run(self, Call call):
        cdef Target target = self.target_for(call)
        if target.driver.on_loop():
            refuse(call, RuntimeError("A blocking call would stop the loop that serves it; await it instead"))
        call.bell = Bell.__new__(Bell)
        try:
            call.start(target, target.driver.threaded)
            call.wait()
        finally:
            call.abandon()
        return call.outcome()

    cdef Target target_for(self, Call call):
        cdef Target target = self._origin.target
        return resolve(self._origin, call) if target is None else target

    cdef future_of(self, Call call):
        cdef Target target = self.target_for(call)
        future = ThreadCallFuture(call, self._origin.completions)
        call.on_done = future.settle
        call.start(target, target.driver.threaded)
        return future


cdef Target resolve(Origin origin, Call call):
    try:
        return origin.resolve(call.operation.service)
    except Exception as error:
        refuse(call, error)


cdef refuse(Call call, error):
    """Raises, for a call that cannot start, once its hooks have heard."""
    call.end(None, error)
    call.outcome()
