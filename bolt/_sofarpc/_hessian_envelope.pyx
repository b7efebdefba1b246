"""SofaRequest and SofaResponse in Hessian. Their constant start is written, and parsed, only once."""

cimport cython
from libc.stdint cimport uint8_t

from bolt._codec cimport Codec
from bolt.hessian._history cimport ReadPrefix
from bolt.hessian._plan cimport Definition, Plan
from bolt.hessian._reader cimport Reader
from bolt.hessian._writer cimport Writer, WrittenPrefix

from bolt import java
from bolt.errors import SerializationError
from bolt.hessian import plan_for
from bolt._sofarpc import wire
from bolt._sofarpc.wire import DEADLINE, REQUEST_CLASS, RESPONSE_CLASS

cdef enum:
    KNOWN_STARTS = 8
    LONGEST_START = 1024  # A peer chooses what an envelope holds.

cdef Definition REQUEST = Definition(
    REQUEST_CLASS, ("targetAppName", "methodName", "targetServiceUniqueName", "requestProps", "methodArgSigs")
)
cdef Definition RESPONSE = Definition(RESPONSE_CLASS, ("isError", "errorMsg", "appResponse", "responseProps"))
cdef object Failure = wire.Failure
cdef Plan SIGNATURE = plan_for(java.Array[str])


cdef tuple plans_for(dict parameters):
    return tuple([(plan_for(annotation), name) for name, annotation in parameters.items()])


@cython.final
cdef class RequestWriter(Codec):
    """Encodes one method's tuple of arguments, or a list of that and a deadline's milliseconds."""

    cdef str service
    cdef object method
    cdef tuple plans
    cdef int dialect, max_depth
    cdef WrittenPrefix start

    def __init__(self, service, method, format):
        self.service, self.method, self.plans = str(service), method, plans_for(method.parameters)
        self.dialect, self.max_depth = format.dialect, format.limits.max_depth
        self.start = self.write_envelope(None).snapshot()

    cdef Writer write_envelope(self, properties):
        cdef Writer writer = Writer.create(self.dialect, self.max_depth)
        writer.open_object(REQUEST)
        for field in None, self.method.name, self.service, properties:
            writer.write(field)
        writer.write(list(self.method.signature), SIGNATURE)
        return writer

    cdef object encode(self, value):
        cdef Writer writer
        if type(value) is tuple:
            arguments, writer = value, Writer.after(self.start, self.max_depth)
        else:
            arguments, deadline = value
            writer = self.write_envelope({DEADLINE: java.Int(deadline)})
        for index in range(len(self.plans)):
            plan, name = <tuple>self.plans[index]
            writer.write((<tuple>arguments)[index], <Plan>plan, <str>name)
        return writer.finish()


@cython.final
cdef class RequestReader(Codec):
    """Decodes to a route, its arguments and more header bytes. `find` interprets an envelope."""

    cdef object find
    cdef int dialect, max_depth
    cdef tuple known

    def __init__(self, find, format):
        self.find, self.known = find, ()
        self.dialect, self.max_depth = format.dialect, format.limits.max_depth

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        cdef Reader reader = Reader.create(data, size, self.dialect, self.max_depth)
        for start, route, plans, header in self.known:
            if reader.resume(<ReadPrefix>start):
                break
        else:
            envelope = {name: reader.read(None, name) for name in reader.open_object().field_names}
            route, parameters, header = self.find(envelope)
            plans = plans_for(parameters)
            start = reader.snapshot()
            if len((<ReadPrefix>start).data) <= LONGEST_START:
                self.known = ((start, route, plans, header), *self.known[:KNOWN_STARTS - 1])
        arguments = tuple([reader.read(<Plan>plan, <str>name) for plan, name in <tuple>plans])
        reader.finish()
        return route, arguments, header


@cython.final
cdef class ResponseCodec(Codec):
    """For one result type. Both directions take a `Failure` in place of a result."""

    cdef Plan plan
    cdef int dialect, max_depth
    cdef WrittenPrefix written_start
    cdef ReadPrefix read_start

    def __init__(self, result, format):
        self.plan, self.dialect, self.max_depth = plan_for(result), format.dialect, format.limits.max_depth
        self.written_start = self.write_start(None).snapshot()
        cdef bytes start = self.written_start.data
        cdef Reader reader = Reader.create(start, len(start), self.dialect, self.max_depth)
        reader.open_object(), reader.read(), reader.read()
        self.read_start = reader.snapshot()

    cdef Writer write_start(self, error_text):
        cdef Writer writer = Writer.create(self.dialect, self.max_depth)
        writer.open_object(RESPONSE)
        writer.write(error_text is not None)
        writer.write(error_text)
        return writer

    cdef object encode(self, value):
        cdef Writer writer
        if type(value) is Failure:
            writer = self.write_start(value.text if value.thrown is None else None)
            writer.write(value.thrown)
        else:
            writer = Writer.after(self.written_start, self.max_depth)
            writer.write(value, self.plan, "result")
        writer.put_null()  # Java takes the properties from the header as well.
        return writer.finish()

    cdef object decode(self, const uint8_t* data, Py_ssize_t size):
        cdef Reader reader = Reader.create(data, size, self.dialect, self.max_depth)
        if reader.resume(self.read_start):
            result = reader.read_or_throwable(self.plan, "result")
            reader.read()
        else:
            result = self.read_by_names(reader)
        reader.finish()
        return Failure(thrown=result) if isinstance(result, BaseException) else result

    cdef read_by_names(self, Reader reader):
        cdef Definition definition = reader.open_object()
        if "appResponse" not in definition.field_names:
            raise SerializationError(f"expected a SofaResponse, got {definition.class_name!r}")
        cdef dict fields = {}
        for name in definition.field_names:
            typed = name == "appResponse" and fields.get("errorMsg") is None
            fields[name] = reader.read_or_throwable(self.plan if typed else None, "result" if typed else name)
        text = fields.get("errorMsg")
        if text is not None and not isinstance(text, str):
            raise SerializationError(f"errorMsg: expected str, got {type(text).__name__}")
        return fields["appResponse"] if text is None else Failure(text)
