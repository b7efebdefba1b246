"""Codecs that have no format of their own."""

cimport cython
from libc.stdint cimport uint8_t

from bolt._codec cimport Codec, Extended

from bolt.java._mismatch import public_error, unexpected


cdef bytes as_bytes(object value, str expected):
    if type(value) is bytes:
        return <bytes>value
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise unexpected(expected, value)
    return memoryview(value).tobytes()


@cython.final
cdef class RawCodec(Codec):
    """The body is the value. An empty body is also how None travels, so None arrives as b""."""

    cdef object encode(self, object value):
        try:
            return b"" if value is None else as_bytes(value, "bytes for the raw serializer")
        except Exception as error:
            failure = public_error(error, "value")
        raise failure

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        return data[:size]


cdef class FunctionCodec(Codec):
    """Calls two Python functions, and turns whatever they raise into a SerializationError."""

    cdef object to_bytes, from_bytes
    cdef str root

    def __init__(self, to_bytes, from_bytes, str root="value"):
        self.to_bytes = to_bytes
        self.from_bytes = from_bytes
        self.root = root

    cdef object encode(self, object value):
        try:
            return as_bytes(self.to_bytes(value), "bytes from the serializer")
        except Exception as error:
            failure = public_error(error, self.root)
        raise failure

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        try:
            return self.from_bytes(data[:size])
        except Exception as error:
            failure = public_error(error, self.root)
        raise failure


@cython.final
cdef class ExtensibleCodec(FunctionCodec):
    """Writes with `for_bolt` first. `features_of` says which features a peer needs to read such a body."""

    cdef FunctionCodec for_bolt
    cdef object features_of

    def __init__(self, to_bytes, from_bytes, str root, for_bolt, features_of):
        super().__init__(to_bytes, from_bytes, root)
        self.for_bolt, self.features_of = FunctionCodec(for_bolt, from_bytes, root), features_of

    cdef object encode(self, object value):
        body = self.for_bolt.encode(value)
        features = self.features_of(body)
        return Extended(body, features, self, value) if features else body

    cdef object encode_plain(self, object value):
        return FunctionCodec.encode(self, value)
