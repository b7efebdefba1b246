# The options of a client, or of a view of it.

MOST_OPERATIONS = 4096  # A gateway takes names from its own callers, without end.
OPTION_NAMES = (
    "timeout, attempt_timeout, retries, idempotent, hash_key, headers, baggage, response_headers, "
    "serializer, compression, dialect"
)


@cython.final
cdef class Options:
    """Never changed once in use. A timeout of 0 stands for none."""

    cdef double timeout, default_timeout, attempt_timeout
    cdef int retries
    cdef object idempotent, hash_key, response_headers
    cdef dict headers, baggage
    cdef bytes header  # The headers and the baggage, encoded.
    cdef readonly Hooks hooks

    cdef readonly object format
    cdef object serializer, compression
    cdef SizeLimits limits
    cdef readonly dict operations  # Those that were prepared for this format. All views share them.
    cdef dict operations_by_format

    def __init__(self, format, timeout=None, Hooks hooks=None):
        """`timeout` is the client's, which a method's overrides. A view's overrides both."""
        self.format, self.default_timeout = format, seconds("timeout", timeout)
        self.limits = size_limits(format.limits)
        self.serializer, self.retries, self.hooks = "hessian", 2, hooks
        self.headers, self.baggage, self.header = {}, {}, b""
        self.operations = {}
        self.operations_by_format = {format: self.operations}

    cpdef Options changed(self, dict changes):
        cdef Options new = Options.__new__(Options)
        new.timeout, new.default_timeout = self.timeout, self.default_timeout
        new.attempt_timeout, new.retries = self.attempt_timeout, self.retries
        new.idempotent, new.hash_key = self.idempotent, self.hash_key
        new.headers, new.baggage, new.header = self.headers, self.baggage, self.header
        new.limits = self.limits
        new.response_headers, new.hooks = self.response_headers, self.hooks
        new.format, new.serializer, new.compression = self.format, self.serializer, self.compression
        new.operations, new.operations_by_format = self.operations, self.operations_by_format
        for name, value in changes.items():
            new.change(name, value)
        if new.headers is not self.headers or new.baggage is not self.baggage:
            new.header = encode_headers(new.headers)
            if new.baggage:
                new.header += encode_headers(prefixed(REQUEST_BAGGAGE, new.baggage))
        if new.format is not self.format:
            new.operations = self.operations_by_format.setdefault(new.format, {})
        return new

    def keep(self, identity, operation):
        if len(self.operations) >= MOST_OPERATIONS:
            self.operations.clear()
        self.operations[identity] = operation

    cdef int change(self, name, value) except -1:
        if name == "timeout":
            self.timeout = seconds(name, value)
        elif name == "hash_key":
            self.hash_key = value
        elif name == "headers":
            self.headers = {**self.headers, **(value or {})}
        elif name == "baggage":
            self.baggage = {**self.baggage, **(value or {})}
        elif name == "response_headers":
            self.response_headers = value
        elif name == "attempt_timeout":
            self.attempt_timeout = seconds(name, value)
        elif name == "idempotent":
            self.idempotent = value
        elif name == "retries":
            if not isinstance(value, int) or value < 0:
                raise ValueError(f"retries must be a whole number, 0 or more, not {value!r}")
            self.retries = value
        elif name == "dialect":
            self.format = replace(self.format, dialect=value)
        elif name == "serializer":
            self.serializer, self.format = value, self.format.using(serializer_id(value, self.compression))
        elif name == "compression":
            self.compression, self.format = value, self.format.using(serializer_id(self.serializer, value))
        else:
            raise TypeError(f"Unknown option {name!r}; the options are {OPTION_NAMES}")


cdef double seconds(str name, value) except -1:
    if value is None:
        return 0
    if type(value) not in (float, int) or not value > 0:
        require_positive(name, value)
    return value
