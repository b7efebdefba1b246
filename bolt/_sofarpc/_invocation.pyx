"""The calling side of a service method."""

cimport cython
from libc.math cimport INFINITY, ceil
from libc.stdint cimport INT32_MAX

from bolt._codec cimport Codec, FrameView, copy_of, decode_headers, encode_headers
from bolt.calls._call cimport Call, Operation
from bolt.calls._callers cimport Caller

from bolt.errors import SerializationError, ServerBusyError
from bolt._sofarpc import bodies, wire
from bolt._sofarpc._hessian_envelope import RequestWriter

cdef object Failure = wire.Failure
cdef bytes REQUEST_CLASS = wire.REQUEST_CLASS.encode()


@cython.final
cdef class ServiceOperation(Operation):
    """One method of one service, in one format. Its request is the tuple of arguments."""

    cdef readonly object method
    cdef bint enveloped
    cdef Codec requests, responses
    cdef tuple parameters

    def __init__(self, service, method, format):
        super().__init__(f"{service}/{method}", format)
        self.service, self.method = service, method
        self.service_name, self.method_name = str(service), method.name
        options = method.options
        self.timeout, self.oneway, self.idempotent = options.timeout or 0, options.oneway, options.idempotent
        self.parameters = tuple(method.python_signature.parameters.values())
        self.enveloped = bodies.has_envelope(format)
        headers = {wire.SERVICE: str(service), wire.METHOD: method.name}
        if self.enveloped:
            self.requests = bodies.compressing(RequestWriter(service, method, format), format)
        else:
            self.requests = bodies.bare_arguments(list(method.parameters.values()), format)
            headers[wire.TARGET_SERVICE] = str(service)
            headers[wire.SIGNATURE] = ",".join(method.signature)
        self.responses = bodies.responses(method.result, format)
        self.header = encode_headers(headers)

    cdef write(self, Call call, request):
        cdef tuple arguments = <tuple>request
        call.class_name = REQUEST_CLASS
        if not self.enveloped:
            call.body = self.requests.encode(arguments[0] if len(arguments) == 1 else list(arguments))
        elif call.parent is None or call.parent.deadline == INFINITY or call.oneway:
            call.body = self.requests.encode(arguments)
        else:
            # A Java provider caps its own calls by this, and not by the frame's timeout.
            # The provider is not chosen yet, and its timeout may still replace the default.
            deadline = call.parent.deadline if call.open_to_provider else call.final_deadline
            left = min(max(ceil((deadline - call.started) * 1000), 1), <double>INT32_MAX)
            call.body = self.requests.encode([arguments, int(left)])

    cdef read(self, const FrameView* frame):
        if not self.enveloped and frame.header.size and headers_of(frame).get(wire.FAILED) == "true":
            result = bodies.read_bare_failure(copy_of(frame.body), self.format)
        elif not self.enveloped and frame.body.size == 0 and frame.class_name.size == 0:
            return None
        else:
            result = self.responses.decode(frame.body.data, frame.body.size)
        if type(result) is Failure:
            raise wire.error_of(result, headers_of(frame), self.service, self.method, certain=self.enveloped)
        return result

    cdef key_of(self, request):
        return request[0] if request else ""

    def error_of(self, reply):
        error = Operation.error_of(self, reply)
        if isinstance(error, ServerBusyError):
            error.may_have_run = False  # SOFARPC catches what a method throws, so this is its pool's word.
        elif isinstance(error, SerializationError) and wire.is_miss(error.message):
            return wire.not_found(self.service, self.method, error.message, error.status)
        return error

    cdef tuple bind(self, tuple positional, dict keywords):
        if not keywords and len(positional) == len(self.parameters):
            return positional
        cdef list arguments = list(positional)
        cdef Py_ssize_t matched = 0
        for parameter in self.parameters[len(positional):]:
            if parameter.name in keywords:
                arguments.append(keywords[parameter.name])
                matched += 1
            elif parameter.default is not parameter.empty:
                arguments.append(parameter.default)
        if matched == len(keywords) and len(arguments) == len(self.parameters):
            return tuple(arguments)
        try:
            self.method.python_signature.bind(*positional, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.method.name}(): {error}") from None


cdef dict headers_of(const FrameView* frame):
    return decode_headers(copy_of(frame.header))


@cython.final
cdef class RemoteMethod:
    """A service's method on a client. Calling it blocks or gives a coroutine, as that client's calls do."""

    cdef Caller caller
    cdef ServiceOperation operation

    def __init__(self, Caller caller not None, ServiceOperation operation not None):
        self.caller, self.operation = caller, operation

    def __call__(self, /, *positional, **keywords):
        return self.caller.perform(self.new_call(positional, keywords, False))

    def oneway(self, /, *positional, **keywords):
        """Calls it without waiting for a reply."""
        return self.caller.perform(self.new_call(positional, keywords, True))

    def submit(self, /, *positional, **keywords):
        """Starts a call and returns a future for its result."""
        return self.caller.future_of(self.new_call(positional, keywords, False))

    cdef Call new_call(self, tuple positional, dict keywords, bint oneway):
        return self.caller.new_call(self.operation, self.operation.bind(positional, keywords), oneway)

    def __repr__(self):
        return f"<RemoteMethod {self.operation.name}>"
