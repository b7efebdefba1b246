"""The serving side of a service call."""

cimport cython

from bolt._codec cimport Codec, FrameView, find_header
from bolt.dispatch._request cimport Processor, Request, Route

from bolt.errors import NotFoundError
from bolt._sofarpc import bodies, wire

cdef bytes RESPONSE_CLASS = wire.RESPONSE_CLASS.encode()
cdef bytes SERVICE = wire.SERVICE.encode()
cdef bytes METHOD = wire.METHOD.encode()
cdef bytes SIGNATURE = wire.SIGNATURE.encode()


@cython.final
cdef class MethodRoute(Route):
    cdef readonly object service, method
    cdef object format
    cdef list responses

    def __init__(self, handler, service, method, executor, format):
        super().__init__(handler, f"{service}/{method}", executor)
        self.service_name, self.method_name = str(service), method.name
        self.service, self.method, self.format, self.responses = service, method, format, [None] * 256

    cdef write_result(self, Request request, result):
        cdef Codec codec = <Codec>self.responses[request.serializer]
        if codec is None:
            codec = bodies.responses(self.method.result, self.format.using(request.serializer))
            self.responses[request.serializer] = codec
        if request._response_headers:  # They may be copied from a failure further on.
            request._response_headers.pop(wire.FAILED, None)
        request.set_result(RESPONSE_CLASS, codec.encode(result))

    def failure_reply(self, error, format):
        return bodies.failure_reply(wire.Failure(thrown=error), format)


@cython.final
cdef class ServiceProcessor(Processor):
    """Takes every SofaRequest. `provider` works out how to read each kind of call, once."""

    cdef object provider
    cdef readonly dict readers
    cdef int latest_serializer
    cdef bytes latest_header
    cdef tuple latest_reader

    def __init__(self, provider):
        self.provider, self.readers = provider, {}

    cdef tuple reader_for(self, Request request, const FrameView* frame):
        cdef object kind  # Left to infer its type, Cython 3.3 never finishes.
        if frame.serializer != self.latest_serializer or request.header != self.latest_header:
            kind = (
                frame.serializer,
                find_header(frame.header, SERVICE),
                find_header(frame.header, METHOD),
                find_header(frame.header, SIGNATURE),
            )
            self.latest_reader = self.readers.get(kind) or self.provider.reader_for(kind, request.headers)
            self.latest_serializer, self.latest_header = frame.serializer, request.header
        return self.latest_reader

    cdef open(self, Request request, const FrameView* frame):
        try:
            codec, route, count = self.reader_for(request, frame)
            value = (<Codec>codec).decode(frame.body.data, frame.body.size)
        except NotFoundError as miss:
            format = request.inbound.format.using(frame.serializer)
            request.set_reply("not_found", bodies.failure_reply(wire.Failure(miss.message), format))
            return miss.message
        if route is None:
            route, request.arguments, header = <tuple>value
            if header:
                request.header, request._headers = header + request.header, None
        else:
            request.arguments = (value,) if count == 1 else tuple(value)
        request.route = <Route>route
