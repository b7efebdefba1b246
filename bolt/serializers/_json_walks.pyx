"""The converters between values and the dicts and lists that orjson takes. `_json_forms` puts them together.

A list or dict in which nothing changes is passed on as it is, so no converter may alter one.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject_GenericSetAttr
from libc.math cimport isfinite

import sys
from itertools import islice

from bolt.java._budget import SAMPLED, SAMPLED_AT, Budget
from bolt.java._mismatch import Mismatch, in_field, in_item, unexpected
from bolt.java._records import BY_CONSTRUCTOR, UNDECLARED, allows_extra
from bolt.java._scalars import INTEGER_BITS


cdef extern from "Python.h":
    void Py_EnterRecursiveCall(const char* where) except *
    void Py_LeaveRecursiveCall()


# Names the class of an object where its annotation does not, as Jackson's JsonTypeInfo.Id.CLASS does.
CLASS_KEY = "@class"


cdef class Converter:
    """Both directions take a value and the levels of nesting that are left."""

    def dump(self, value, Py_ssize_t depth):
        return self.walk(value, depth, True)

    def load(self, value, Py_ssize_t depth):
        return self.walk(value, depth, False)

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        raise NotImplementedError


@cython.final
cdef class Custom(Converter):
    """Calls two functions."""

    cdef object to_json, from_json

    def __init__(self, dump, load):
        self.to_json, self.from_json = dump, load

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        return (self.to_json if dumping else self.from_json)(value, depth)


@cython.final
cdef class Scalar(Converter):
    """Calls two functions for a `cls` without parts, unless JSON holds the value as it is."""

    cdef object to_json, from_json, plain_class
    cdef int bits

    def __init__(self, cls, dump, load):
        self.to_json, self.from_json = dump, load
        self.plain_class = cls if cls in (str, bool, float) else None
        self.bits = INTEGER_BITS.get(cls, 0)

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        if self.plain_class is float:
            if isinstance(value, float) and isfinite(<double>value):
                return value if type(value) is float else <double>value
        elif type(value) is self.plain_class or self.bits and is_integer(value, self.bits):
            return value
        return (self.to_json if dumping else self.from_json)(value)


cdef inline bint is_integer(value, int bits) except -1:
    cdef int overflow = 0
    if type(value) is not int:
        return False
    cdef long long number = PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow and number >> (bits - 1) in (0, -1)


@cython.final
cdef class Nullable(Converter):
    cdef Converter item

    def __init__(self, Converter item not None):
        self.item = item

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        return None if value is None else self.item.walk(value, depth, dumping)


@cython.final
cdef class Untyped(Converter):
    """Takes what JSON itself has, and leaves the rest to `other`."""

    cdef Converter items, entries, other

    def __init__(self, Converter key not None, Converter other not None):
        self.items = Items("list", list, (self,))
        self.entries = Entries("dict", dict, key, self, keeps_strings=True)
        self.other = other

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        if isinstance(value, str) or value is None or value is True or value is False:
            return value
        if is_integer(value, 64) or type(value) is float and isfinite(<double>value):
            return value
        if isinstance(value, dict):
            return self.entries.walk(value, depth, dumping)
        if isinstance(value, list):
            return self.items.walk(value, depth, dumping)
        return self.other.walk(value, depth, dumping)


cdef class Container(Converter):
    """What takes up a level of nesting."""

    cdef descend(self, value, Py_ssize_t depth, bint dumping):
        if depth <= 0:
            raise Mismatch("the value is nested deeper than max_depth, or contains itself")
        Py_EnterRecursiveCall("")
        try:
            return self.parts(value, depth - 1, dumping)
        finally:
            Py_LeaveRecursiveCall()

    cdef parts(self, value, Py_ssize_t depth, bint dumping):
        raise NotImplementedError


@cython.final
cdef class Items(Container):
    """An array, from an instance of `accepts` and to what `finish` makes of a list.

    There is one converter for all items, or else one for each position.
    """

    cdef str expected
    cdef object accepts, finish
    cdef tuple converters
    cdef bint by_position

    def __init__(self, str expected, accepts, tuple converters, *, finish=None, bint by_position=False):
        self.expected, self.accepts, self.finish = expected, accepts, finish
        self.converters, self.by_position = converters, by_position

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        if not isinstance(value, self.accepts if dumping else list):
            raise unexpected(self.expected, value)
        if self.by_position and len(value) != len(self.converters):
            raise Mismatch(f"expected {self.expected}, got {len(value)} items")
        items = self.descend(value, depth, dumping)
        return items if dumping or self.finish is None else self.finish(items)

    cdef parts(self, value, Py_ssize_t depth, bint dumping):
        cdef list items = value if type(value) is list else list(value)
        cdef Py_ssize_t index = 0
        try:
            for index in range(len(items)):
                item = items[index]
                done = (<Converter?>self.converters[index * self.by_position]).walk(item, depth, dumping)
                if done is not item:
                    if items is value:
                        items = items[:]
                    items[index] = done
        except Exception as error:
            raise in_item(error, index) from None
        return items


@cython.final
cdef class Entries(Container):
    """An object, from a mapping of the class `accepts` and to what `finish` makes of a dict."""

    cdef str expected
    cdef object accepts, finish
    cdef Converter key, item
    cdef bint keeps_strings

    def __init__(
        self,
        str expected,
        accepts,
        Converter key not None,
        Converter item not None,
        *,
        bint keeps_strings,
        finish=None,
    ):
        self.expected, self.accepts, self.finish = expected, accepts, finish
        self.key, self.item, self.keeps_strings = key, item, keeps_strings

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        if type(value) is not dict and not isinstance(value, self.accepts if dumping else dict):
            raise unexpected(self.expected, value)
        entries = self.descend(value, depth, dumping)
        return entries if dumping or self.finish is None else self.finish(entries)

    cdef parts(self, value, Py_ssize_t depth, bint dumping):
        cdef dict entries = None if type(value) is dict else {}  # None until something has changed.
        cdef Keys keys = Keys.__new__(Keys, value) if entries is not None else None
        cdef Py_ssize_t count = 0
        for name, item in value.items():
            try:
                done = self.item.walk(item, depth, dumping)
                is_kept = self.keeps_strings and type(name) is str
                key = name if is_kept else self.key.walk(name, depth, dumping)
                if entries is None and (key is not name or done is not item):
                    entries, keys = dict(islice(value.items(), count)), Keys.__new__(Keys, value)
                if entries is not None:
                    entries[keys.admit(key, entries)] = done
            except Exception as error:
                raise in_item(error, name) from None
            count += 1
        return value if entries is None else entries


def as_set(list items):
    cdef Keys keys = Keys.__new__(Keys, items)
    cdef set members = set()
    for item in items:
        members.add(keys.admit(item, members))
    return members


@cython.final
cdef class Keys:
    """Refuses keys that repeat, or whose hashes collide without end."""

    cdef Py_ssize_t count
    cdef object budget
    cdef dict hashes

    def __cinit__(self, source):
        self.count = len(source)

    cdef admit(self, key, container):
        # Few 64-bit numbers have the same hash, so the budget need only time a sample of them.
        if type(key) is str or is_integer(key, 64) and len(container) % SAMPLED != SAMPLED_AT:
            if key not in container:
                return key
        if self.budget is None:
            self.budget, self.hashes = Budget(100 * self.count), {}
        return self.budget.admit(key, container, self.hashes, untyped=False)


@cython.final
cdef class Field:
    cdef str name, wire_name
    cdef object default
    cdef Converter converter

    def __init__(self, member, Converter converter not None):
        self.name, self.wire_name, self.default = sys.intern(member.name), member.wire_name, member.default
        self.converter = converter


@cython.final
cdef class Fields(Container):
    """An instance of just `cls` that has no undeclared field. Any other value is left to `other`."""

    cdef object cls, construct, check
    cdef str class_name
    cdef bint is_open
    cdef Converter other
    cdef dict fields
    cdef Py_ssize_t required

    def __init__(self, cls, record, Converter other not None):
        self.cls, self.construct, self.check = cls, record.construct, record.check
        self.class_name, self.is_open, self.other = record.class_name, allows_extra(cls), other
        self.fields = {}

    def add(self, member, converter):
        """Fields come afterwards, as a class may contain itself."""
        self.fields[member.wire_name] = Field(member, converter)
        self.required += member.default is None

    def dump_declared(self, value, Py_ssize_t depth):
        return self.descend(value, depth, True)

    def load_declared(self, dict value not None, Py_ssize_t depth):
        """`value` must have each field that has no default."""
        return self.descend(value, depth, False)

    cdef walk(self, value, Py_ssize_t depth, bint dumping):
        cdef bint is_plain
        if dumping:
            is_plain = type(value) is self.cls and not self.is_open and not hasattr(value, UNDECLARED)
        else:
            is_plain = type(value) is dict and self.fits(value)
        return self.descend(value, depth, dumping) if is_plain else self.other.walk(value, depth, dumping)

    cdef bint fits(self, dict value) except -1:
        cdef Py_ssize_t required = 0
        for name, item in value.items():
            if (field := self.fields.get(name)) is not None:
                required += (<Field>field).default is None
            elif name != CLASS_KEY or item != self.class_name:
                return False
        return required == self.required

    cdef parts(self, value, Py_ssize_t depth, bint dumping):
        return self.take_apart(value, depth) if dumping else self.put_together(value, depth)

    cdef take_apart(self, value, Py_ssize_t depth):
        cdef dict dumped = self.fields.copy()  # Quicker than adding its keys one by one.
        cdef Field field = None
        try:
            for field in self.fields.values():
                dumped[field.wire_name] = field.converter.walk(getattr(value, field.name), depth, True)
        except Exception as error:
            raise in_field(error, field.name) from None
        return dumped

    cdef put_together(self, dict value, Py_ssize_t depth):
        cdef Field field = None
        made = self.cls.__new__(self.cls) if self.construct is None else {}
        try:
            for field in self.fields.values():
                if (item := value.get(field.wire_name, field)) is not field:
                    item = field.converter.walk(item, depth, False)
                elif (item := field.default()) is BY_CONSTRUCTOR:
                    continue
                if self.construct is None:
                    PyObject_GenericSetAttr(made, field.name, item)
                else:
                    made[field.name] = item
        except Exception as error:
            raise in_field(error, field.name) from None
        if self.construct is not None:
            return self.construct(made)
        if self.check is not None:
            self.check(made)
        return made
