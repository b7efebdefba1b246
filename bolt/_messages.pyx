"""Bare SOFABolt messages: a class name and a body."""

cimport cython

from bolt import java


@cython.final
cdef class MessageCodec:
    """Reads and writes the messages of one declared type, in one format."""

    def __init__(self, format, annotation):
        self.codec, self.names = format.codec(annotation), {}
        declared = java.class_name_for(annotation)
        # A subclass travels under its own name, but `java.Int` and the like decide for a plain value.
        if declared is not None and not isinstance(annotation, type):
            self.declared_name = declared.encode()

    cdef bytes class_name(self, value):
        if value is None:
            return b""
        if self.declared_name is not None:
            return self.declared_name
        if type(value) is self.latest_type and not is_big_integer(value):
            return self.latest_name
        cdef bytes name = self.names.get(type(value))
        if name is None or is_big_integer(value):
            name = java.class_name_of(value).encode()
            if not type_decides_class(value):
                return name
            self.names[type(value)] = name
        self.latest_type, self.latest_name = type(value), name
        return name

    cdef object encode(self, value):
        return self.codec.encode(value)

    cdef decode(self, const FrameView* frame):
        return self.codec.decode(frame.body.data, frame.body.size)


cdef bint type_decides_class(value) except -1:
    """Whether the value's class name holds for others of its type, `is_big_integer` ones apart."""
    return java.class_name_for(type(value)) == java.class_name_of(value)
