"""The route of a handler for bare messages."""

cimport cython

from bolt._codec cimport FrameView
from bolt._messages cimport MessageCodec
from bolt.dispatch._request cimport Request, Route


@cython.final
cdef class MessageRoute(Route):
    cdef object request_type, result_type, format
    cdef list codecs

    def __init__(self, handler, str class_name, executor, request_type, result_type, format):
        super().__init__(handler, class_name, executor)
        self.request_type, self.result_type, self.format = request_type, result_type, format
        self.codecs = [None] * 256

    cdef tuple codecs_for(self, int serializer):
        """For the request and for the result, which is written in the serializer that the request came in."""
        pair = self.codecs[serializer]
        if pair is None:
            format = self.format.using(serializer)
            pair = MessageCodec(format, self.request_type), MessageCodec(format, self.result_type)
            self.codecs[serializer] = pair
        return <tuple>pair

    cdef open(self, Request request, const FrameView* frame):
        request.route = self
        request.arguments = ((<MessageCodec>self.codecs_for(frame.serializer)[0]).decode(frame),)

    cdef write_result(self, Request request, result):
        cdef MessageCodec codec = <MessageCodec>self.codecs_for(request.serializer)[1]
        # Java sends a null result as no class and no body.
        request.set_result(codec.class_name(result), b"" if result is None else codec.encode(result))
