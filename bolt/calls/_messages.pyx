"""The operations of bare SOFABolt: messages and heartbeats."""

cimport cython

from bolt._codec cimport COMMAND_HEARTBEAT, FrameView
from bolt._messages cimport MessageCodec, is_big_integer, type_decides_class
from bolt.calls._call cimport Call

from typing import Any

from bolt import java
from bolt.errors import SerializationError


@cython.final
cdef class Message(Operation):
    cdef bytes class_name
    cdef object returns
    cdef MessageCodec requests, replies

    def __init__(self, str class_name, format, returns):
        super().__init__(class_name, format)
        self.class_name, self.returns = class_name.encode(), returns
        self.requests, self.replies = MessageCodec(format, Any), MessageCodec(format, returns)

    cdef write(self, Call call, request):
        call.class_name, call.body = self.class_name, self.requests.encode(request)

    cdef read(self, const FrameView* frame):
        if frame.body.size == 0 and frame.class_name.size == 0:
            return None
        if frame.serializer == self.serializer:
            return self.replies.decode(frame)
        return MessageCodec(self.format.using(frame.serializer), self.returns).decode(frame)


@cython.final
cdef class Heartbeat(Operation):
    def __init__(self, format):
        super().__init__("heartbeat", format)
        self.command, self.idempotent = COMMAND_HEARTBEAT, True

    cdef write(self, Call call, request):
        call.class_name = call.header = call.body = b""

    cdef read(self, const FrameView* frame):
        return None


cdef Operation message_operation(Options options, request, class_name, returns):
    if class_name is not None:
        return named_operation(options, class_name, returns)
    if request is None:
        raise SerializationError("None has no class to route by; give class_name=")
    if is_big_integer(request):
        return named_operation(options, java.class_name_of(request), returns)
    cdef object kind = type(request) if returns is None else (type(request), returns)
    operation = options.operations.get(kind)
    if operation is None:
        operation = named_operation(options, java.class_name_of(request), returns)
        if type_decides_class(request):
            options.keep(kind, operation)
    return <Operation>operation


cdef Operation named_operation(Options options, class_name, returns):
    operation = options.operations.get((class_name, returns))
    if operation is None:
        operation = Message(class_name, options.format, Any if returns is None else returns)
        options.keep((class_name, returns), operation)
    return <Operation>operation
