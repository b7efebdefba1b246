"""What a handler can know about its request."""

from cpython.contextvars cimport PyContext_Enter, PyContext_New, PyContextVar_Set, get_value
from cpython.time cimport monotonic
from libc.math cimport INFINITY

from bolt._codec cimport decode_headers, encode_headers

import os
from contextvars import ContextVar

# SOFARPC's names for baggage in the header map.
REQUEST_BAGGAGE = "rpc_req_baggage."
RESPONSE_BAGGAGE = "rpc_resp_baggage."

cdef object variable = ContextVar("bolt.context")
current = variable

# A process pool forks in whichever handler first uses it, and its workers outlive that deadline.
os.register_at_fork(after_in_child=lambda: variable.set(None))


cdef class Context:
    """The request that a handler serves. `bolt.context()` returns it."""

    def __init__(self, *, str peer="", headers=None, baggage=None, timeout=None, connection=None):
        self.peer, self.connection, self.active = peer, connection, True
        self.header = encode_headers({**(headers or {}), **prefixed(REQUEST_BAGGAGE, baggage or {})})
        self.deadline = INFINITY if timeout is None else monotonic() + timeout

    @property
    def headers(self):
        """The request's header map."""
        if self._headers is None:
            self._headers = decode_headers(self.header)
        return self._headers

    @property
    def response_headers(self):
        """What is put here goes out with the reply."""
        if self._response_headers is None:
            self._response_headers = {}
        return self._response_headers

    @property
    def baggage(self):
        """The caller's baggage. The calls that the handler makes carry it on, with any changes."""
        if self._baggage is None:
            self._baggage = unprefixed(REQUEST_BAGGAGE, self.headers)
        return self._baggage

    @property
    def response_baggage(self):
        """Baggage for the caller. That of the replies to the handler's own calls is added to it."""
        if self._response_baggage is None:
            self._response_baggage = {}
        return self._response_baggage

    @property
    def remaining(self):
        """The seconds until the caller gives up: infinite for a one-way message."""
        return max(0.0, self.deadline - monotonic())

    @property
    def cancelled(self):
        """Whether the caller has gone, so that no one will see the result."""
        return monotonic() >= self.deadline

    cdef bint has_baggage(self) except -1:
        # Without parsing, as the header of a bare message need not be a map at all.
        return bool(self._baggage) if self._baggage is not None else REQUEST_BAGGAGE.encode() in self.header

    cdef bytes response_header(self):
        cdef bytes header = encode_headers(self._response_headers) if self._response_headers else b""
        if self._response_baggage:
            header += encode_headers(prefixed(RESPONSE_BAGGAGE, self._response_baggage))
        return header


def context():
    """The request that the running handler serves."""
    request = get_value(variable)
    if request is None:
        raise RuntimeError("bolt.context() works only inside a handler")
    return request


def prefixed(str prefix, entries):
    return {prefix + key: value for key, value in entries.items()}


def unprefixed(str prefix, headers):
    return {key.removeprefix(prefix): value for key, value in headers.items() if key.startswith(prefix)}


cdef object enter_fresh_context(Context request):
    variables = PyContext_New()
    PyContext_Enter(variables)
    PyContextVar_Set(variable, request)
    return variables


cdef Context running_context():
    """The request whose handler is making this call, unless that handler has returned."""
    cdef Context request = <Context>get_value(variable)
    return request if request is not None and request.active else None
