"""What tracers and interceptors see of an outgoing call."""

cimport cython
from cpython.contextvars cimport PyContext_Copy, PyContext_CopyCurrent, PyContext_Enter, PyContext_Exit
from cpython.time cimport monotonic

from bolt._codec cimport decode_headers, encode_headers
from bolt._hooks cimport fire

from asyncio import CancelledError

from bolt import errors

cdef dict OUTCOMES = {
    type(None): "ok",
    CancelledError: "cancelled",
    errors.CallTimeoutError: "timeout",
    errors.ServerBusyError: "busy",
    errors.QueueFullError: "busy",
    errors.NotFoundError: "not_found",
    errors.ConnectError: "unavailable",
    errors.ConnectionLostError: "unavailable",
    errors.ProtocolError: "unavailable",
}


@cython.final
cdef class OutgoingRpc(Rpc):
    """Each hook gets a copy of the caller's context variables, as two threads may be in hooks at once."""

    @property
    def headers(self):
        if self._headers is None:
            self._headers = decode_headers(self.header)
        return self._headers

    @property
    def response_headers(self):
        return decode_headers(self.reply_header or b"")

    cdef start(self):
        self.side, self.variables = "client", PyContext_CopyCurrent()
        fire(self.hooks.start_rpc, self, PyContext_Copy(self.variables))
        if self.hooks.interceptors:
            PyContext_Enter(self.variables)
            try:
                self.hooks.enter(self)
            finally:
                PyContext_Exit(self.variables)

    cdef bytes before_send(self, str peer, double now):
        """Returns the header for this attempt."""
        if self.attempt == 0:
            self.queue_time = now - self.started
        self.attempt += 1
        self.peer, self.outcome, self.error, self.will_retry = peer, None, None, False
        self.reply_header, self.response_size = None, 0
        fire(self.hooks.client_before_send, self, PyContext_Copy(self.variables))
        return self.header if self._headers is None else encode_headers(self._headers)

    cdef retry(self, error):
        self.will_retry = True
        self.ended(error)

    cdef finish(self, result, error):
        """Returns the error that the caller is to get, or None."""
        self.will_retry, self.response = False, result
        if self.entered:
            PyContext_Enter(self.variables)
            try:
                error = self.hooks.leave(self, error)
            finally:
                PyContext_Exit(self.variables)
        self.ended(error)
        return error

    cdef ended(self, error):
        self.error, self.duration = error, monotonic() - self.started
        self.outcome = OUTCOMES.get(type(error), "error")
        fire(self.hooks.client_received, self, PyContext_Copy(self.variables))
