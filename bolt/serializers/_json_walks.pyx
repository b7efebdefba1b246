"""JSON's loops over items and fields. A walk takes a value and the levels of nesting that are left."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport isfinite

from bolt.java._mismatch import Mismatch, in_field, in_item
from bolt.java._scalars import INTEGER_BITS


@cython.final
cdef class Converter:
    cdef public object dump, load

    def __init__(self, dump, load):
        self.dump, self.load = dump, load


@cython.final
cdef class Scalar:
    """The walk for a `cls` without parts. Values that JSON holds as they are skip the call of `convert`."""

    cdef object convert
    cdef object plain_class
    cdef int bits

    def __init__(self, convert, cls):
        self.convert = convert
        self.plain_class = cls if cls in (str, bool, float) else None
        self.bits = INTEGER_BITS.get(cls, 0)

    def __call__(self, value, depth):
        return self.walk(value)

    cdef walk(self, value):
        cdef int overflow = 0
        cdef long long number
        if self.plain_class is float:
            if isinstance(value, float) and isfinite(<double>value):
                return <double>value
        elif type(value) is self.plain_class:
            return value
        elif self.bits and type(value) is int:
            number = PyLong_AsLongLongAndOverflow(value, &overflow)
            if not overflow and number >> (self.bits - 1) in (0, -1):
                return value
        return self.convert(value)


cdef inline step(walk, value, depth):
    return (<Scalar>walk).walk(value) if type(walk) is Scalar else walk(value, depth)


cpdef below(Py_ssize_t depth):
    if depth <= 0:
        raise Mismatch("the value is nested deeper than max_depth, or contains itself")
    return depth - 1


def walk_items(walks, items, depth):
    cdef list done = []
    depth = below(depth)
    try:
        for walk, item in zip(walks, items):
            done.append(step(walk, item, depth))
    except Exception as error:
        raise in_item(error, len(done)) from None
    return done


def dump_fields(dict fields, value, depth):
    cdef dict dumped = {}
    cdef Converter converter
    depth = below(depth)
    for wire_name, (name, converter) in fields.items():
        try:
            dumped[wire_name] = step(converter.dump, getattr(value, name), depth)
        except Exception as error:
            raise in_field(error, name) from None
    return dumped


def load_fields(dict fields, dict value, depth):
    cdef dict loaded = {}
    cdef Converter converter
    depth = below(depth)
    for wire_name, (name, converter) in fields.items():
        try:
            if wire_name in value:
                loaded[name] = step(converter.load, value[wire_name], depth)
        except Exception as error:
            raise in_field(error, name) from None
    return loaded
