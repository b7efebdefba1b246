"""Snappy's raw block format around another codec: the size as a varint, then literals and copies."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from bolt._codec cimport Codec, Extended, joined

from bolt.errors import SerializationError


cdef enum:
    SMALLEST_COMPRESSED = 512  # Below this, the library call costs more than the bytes that it could save.
    SMALLEST_SAMPLED = 65536
    SAMPLE = 4096
    SAMPLES = 4
    LARGEST_RATIO = 22  # A copy of 64 bytes takes at least three.


@cython.final
cdef class SnappyCodec(Codec):
    cdef Codec inner
    cdef Py_ssize_t max_size
    cdef object compress, uncompress

    def __init__(self, Codec inner not None, Py_ssize_t max_size, compress, uncompress):
        self.inner = inner
        self.max_size = min(max_size, 0x7fffffff)
        self.compress = compress
        self.uncompress = uncompress

    cdef object encode(self, object value):
        body = self.inner.encode(value)
        if type(body) is Extended:
            extended = <Extended>body
            return Extended(self._block(joined(extended.body)), extended.features, self, value)
        return self._block(joined(body))

    cdef object encode_plain(self, object value):
        return self._block(joined(self.inner.encode_plain(value)))

    cdef bytes _block(self, bytes body):
        self._check(len(body))
        if len(body) >= SMALLEST_COMPRESSED and self._may_shrink(body):
            block = self.compress(body)
            if saves_enough(len(block), len(body)):
                return block
        return literal_block(body)

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        cdef uint64_t declared
        cdef Py_ssize_t head = take_varint(data, size, &declared)
        self._check(declared)
        cdef Py_ssize_t start = head + literal_head(data + head, size - head, declared)
        if size - start == <Py_ssize_t>declared and (start > head or not declared):
            return self.inner.decode(data + start, declared)
        if declared > <uint64_t>size * LARGEST_RATIO:
            raise SerializationError(f"a Snappy block of {size} bytes cannot hold the {declared} it declares")
        cdef bytes body
        try:
            body = self.uncompress(data[:size])
        except Exception as error:
            raise SerializationError(f"the body is not a Snappy block: {error.__cause__ or error}") from None
        return self.inner.decode(<const uint8_t*>PyBytes_AS_STRING(body), len(body))

    cdef int _check(self, uint64_t size) except -1:
        if size > <uint64_t>self.max_size:
            raise SerializationError(
                f"the body has {size} bytes uncompressed, above the frame size limit of {self.max_size}"
            )
        return 0

    cdef bint _may_shrink(self, bytes body) except -1:
        """Tries a few pieces of a large body, so that one which is compressed already costs little."""
        cdef Py_ssize_t index, step = len(body) // SAMPLES
        if len(body) < SMALLEST_SAMPLED:
            return True
        sample = b"".join([body[index * step:index * step + SAMPLE] for index in range(SAMPLES)])
        return saves_enough(len(self.compress(sample)), len(sample))


cdef inline bint saves_enough(Py_ssize_t compressed, Py_ssize_t plain) noexcept:
    return compressed < plain - plain // 16


cdef bytes literal_block(bytes body):
    cdef uint8_t head[10]
    cdef Py_ssize_t used = 0, size = len(body), rest = size, tag
    while rest >= 0x80:
        head[used] = 0x80 | rest & 0x7f
        used += 1
        rest >>= 7
    head[used] = rest
    used += 1
    if size:
        tag, rest = used, size - 1
        head[tag] = min(rest, 59) << 2
        used += 1
        while size > 60 and rest:  # The length follows in as many bytes as the tag says.
            head[tag] += 1 << 2
            head[used] = rest & 0xff
            used += 1
            rest >>= 8
    cdef bytes block = PyBytes_FromStringAndSize(NULL, used + size)
    memcpy(PyBytes_AS_STRING(block), head, used)
    memcpy(PyBytes_AS_STRING(block) + used, PyBytes_AS_STRING(body), size)
    return block


cdef Py_ssize_t take_varint(const uint8_t* data, Py_ssize_t size, uint64_t* value) except -1:
    cdef Py_ssize_t index
    value[0] = 0
    for index in range(min(size, 5)):
        value[0] |= <uint64_t>(data[index] & 0x7f) << 7 * index
        if data[index] < 0x80:
            return index + 1
    raise SerializationError("the body is not a Snappy block: it does not start with its size")


cdef Py_ssize_t literal_head(const uint8_t* data, Py_ssize_t size, uint64_t length) noexcept:
    """The size of the head of the first element, if that is a literal of this length; else 0."""
    if not size or data[0] & 3:
        return 0
    cdef Py_ssize_t index, extra = max((data[0] >> 2) - 59, 0)
    cdef uint64_t last = 0 if extra else data[0] >> 2
    if extra >= size:
        return 0
    for index in range(extra):
        last |= <uint64_t>data[1 + index] << 8 * index
    return 1 + extra if last + 1 == length else 0
