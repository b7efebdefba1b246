"""Runs the tracers and interceptors of one client or server."""

cimport cython
from cpython.contextvars cimport PyContext_Enter, PyContext_Exit

from bolt._util.log import log


cdef class Rpc:
    """One call, as a tracer or an interceptor sees it. The stub file describes each attribute."""

    @property
    def state(self):
        if self._state is None:
            self._state = {}
        return self._state

    def __repr__(self):
        return f"<Rpc {self.side} {self.service or ''}/{self.method} {self.outcome or 'in flight'}>"


@cython.final
cdef class Hooks:
    def __init__(self, tracers, interceptors):
        self.tracers, self.interceptors = tuple(tracers), tuple(interceptors)
        self.start_rpc = bound(tracers, "start_rpc")
        self.client_before_send = bound(tracers, "client_before_send")
        self.client_received = bound(reversed(tracers), "client_received")
        self.server_received = bound(tracers, "server_received")
        self.server_send = bound(reversed(tracers), "server_send")

    cdef enter(self, Rpc rpc):
        """Raises what an interceptor refuses the call with. `leave` must follow either way."""
        rpc.entered = []
        for interceptor in self.interceptors:
            try:
                manager = interceptor(rpc)
                if hasattr(manager, "__enter__"):
                    manager.__enter__()
                    rpc.entered.append(manager)
                    continue
            except StopIteration as stop:
                raise as_failure(stop)
            if manager is not None:
                # Above all False, or a coroutine, from a check that would otherwise let everything pass.
                raise TypeError(f"{interceptor!r} returned {manager!r}; an interceptor refuses by raising")

    cdef leave(self, Rpc rpc, error):
        """Returns the error that the call ends with, or None."""
        while rpc.entered:
            try:
                if error is None:
                    rpc.entered.pop().__exit__(None, None, None)
                else:
                    rpc.entered.pop().__exit__(type(error), error, error.__traceback__)
            except StopIteration as stop:
                error = as_failure(stop)
            except Exception as replacement:
                error = replacement
        return error


cdef as_failure(stop):
    """Out of a coroutine, StopIteration would pass for the call's result, and no future can carry it."""
    error = RuntimeError("an interceptor raised StopIteration")
    error.__cause__ = stop
    return error


cdef tuple bound(tracers, str name):
    return tuple([getattr(tracer, name) for tracer in tracers])


cdef fire(tuple hooks, Rpc rpc, variables):
    PyContext_Enter(variables)
    try:
        for hook in hooks:
            try:
                hook(rpc)
            except Exception:
                log.exception("The tracer's hook %r failed", hook)
    finally:
        PyContext_Exit(variables)
