"""Walks Python values by their plans and writes them."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.datetime cimport PyDateTime_Check, import_datetime
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.ref cimport Py_REFCNT
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t

from bolt.hessian._dates cimport to_milliseconds
from bolt.hessian._output cimport Output
from bolt.hessian._plan cimport Definition, Field, Kind, Plan, Planned

from bolt.hessian._planner import UNTYPED, plan_of_instances
from bolt.java import Key, Object, TypedList, TypedMap, TypedSet
from bolt.java._mismatch import Mismatch, in_field, in_item, public_error, unexpected
from bolt.java._records import UNDECLARED as _UNDECLARED

import_datetime()

cdef Plan ANY = UNTYPED
cdef Plan ANY_LIST = plan_of_instances(list)
cdef Plan ANY_MAP = plan_of_instances(dict)
cdef str UNDECLARED = _UNDECLARED


@cython.final
cdef class WrittenPrefix:
    """The constant start of a stream. What follows defines its classes anew, so counts suffice."""


@cython.final
@cython.no_gc
cdef class Writer(Output):
    """Writes one stream of top-level values. It is of no use after an error."""

    @staticmethod
    cdef Writer create(int dialect, int max_depth):
        cdef Writer writer = Writer.__new__(Writer)
        writer.dialect = dialect
        writer.max_depth = max_depth
        return writer

    @staticmethod
    cdef Writer after(WrittenPrefix prefix, int max_depth):
        cdef Writer writer = Writer.create(prefix.dialect, max_depth)
        writer.put_raw(PyBytes_AS_STRING(prefix.data), PyBytes_GET_SIZE(prefix.data))
        writer.reference_count = prefix.reference_count
        writer.definition_count = prefix.definition_count
        writer.type_count = prefix.type_count
        return writer

    cdef WrittenPrefix snapshot(self):
        """What has been written so far, which may stop between two fields of an object."""
        cdef WrittenPrefix prefix = WrittenPrefix.__new__(WrittenPrefix)
        prefix.data = self.start[:self.position - self.start]
        prefix.dialect = self.dialect
        prefix.reference_count = self.reference_count
        prefix.definition_count = self.definition_count
        prefix.type_count = self.type_count
        return prefix

    cdef int write(self, object value, Plan plan=None, str root=None) except -1:
        """Writes a top-level value or a field. A SerializationError's path starts at `root`."""
        if plan is None:
            plan = ANY
        try:
            return self._value(value, plan)
        except Exception as error:
            failure = public_error(error, root or plan.root)
        raise failure

    cdef int _value(self, object value, Plan plan) except -1:
        cdef Kind kind = plan.kind
        cdef int overflow
        cdef int64_t number
        if kind == Kind.STRING:
            if isinstance(value, str):
                return self.put_string(<str>value)
        elif kind == Kind.LONG or kind == Kind.INT:
            if isinstance(value, int) and value is not True and value is not False:
                number = PyLong_AsLongLongAndOverflow(value, &overflow)
                if overflow or not plan.low <= number <= plan.high:
                    raise unexpected(f"{plan.expected} from {plan.low} to {plan.high}", value)
                if kind == Kind.LONG:
                    return self.put_long(number)
                if plan.boxed is None or self.dialect == 3:
                    return self.put_int(number)
                return self._record(value, plan.boxed)
        elif kind == Kind.DOUBLE:
            if isinstance(value, float):
                return self.put_double(PyFloat_AS_DOUBLE(value))
        elif kind == Kind.BOOLEAN:
            if value is True or value is False:
                return self.put_boolean(value is True)
        elif kind == Kind.RECORD or kind == Kind.BUILT:
            if type(value) is plan.cls or plan.accepts is not None and isinstance(value, plan.accepts):
                return self._record(value, plan)
        elif kind == Kind.ANY:
            return self._untyped(value)
        elif kind == Kind.OPTIONAL:
            return self.put_null() if value is None else self._value(value, plan.item)
        elif kind == Kind.COLLECTION:
            if type(value) is plan.cls or isinstance(value, plan.accepts):
                return self._collection(value, plan, plan.type_name)
        elif kind == Kind.MAP:
            if type(value) is dict or isinstance(value, plan.accepts):
                return self._map(value, plan, plan.type_name)
        elif kind == Kind.DATE:
            if PyDateTime_Check(value):
                return self.put_date(to_milliseconds(value))
        return self._unusual(value, plan)

    cdef int _untyped(self, object value) except -1:
        cdef int overflow
        cdef int64_t number
        cls = type(value)
        if cls is str:
            return self.put_string(<str>value)
        if cls is int:
            number = PyLong_AsLongLongAndOverflow(value, &overflow)
            if not overflow:
                return self.put_long(number)
        elif value is None:
            return self.put_null()
        elif cls is float:
            return self.put_double(PyFloat_AS_DOUBLE(value))
        elif cls is bool:
            return self.put_boolean(value is True)
        elif cls is list:
            return self._collection(value, ANY_LIST, None)
        elif cls is dict:
            return self._map(value, ANY_MAP, None)
        elif cls is bytes:
            return self._binary(value)
        elif cls is Object:
            return self.put_reference(value, ANY) or self._object(value)
        elif cls is Planned:
            return self._value((<Planned>value).value, (<Planned>value).plan)
        elif cls is TypedList or cls is TypedSet:
            return self._collection(value, ANY_LIST, value.type_name)
        elif cls is TypedMap:
            return self._map(value, ANY_MAP, value.type_name)
        elif cls is Key:
            descend(self)
            self._untyped(value.value)
            self.depth -= 1
            return 0
        return self._value(value, plan_of_instances(cls))

    cdef int _unusual(self, object value, Plan plan) except -1:
        """Writes the rarer kinds, and values of another class than their plan's own."""
        cdef Kind kind = plan.kind
        cdef double narrow
        cdef str text
        if kind == Kind.ENUM and type(value) is plan.cls:
            name = plan.names.get(value._name_)
            if name is None:
                raise Mismatch(f"expected one member of {plan.expected}, got {value!r}")
            if self.put_reference(value, plan.cls):
                return 0
            self.open_object(plan.definition)
            return self.put_string(name)
        if kind == Kind.DECIMAL and isinstance(value, plan.cls):
            text = str(value) if type(value) is plan.cls else plan.cls.__str__(value)
            if "N" in text or "I" in text:
                raise Mismatch(f"java.math.BigDecimal cannot hold {text}")
            self.open_object(plan.definition)
            return self.put_string(text)
        if kind == Kind.FLOAT and isinstance(value, float):
            narrow = <float>PyFloat_AS_DOUBLE(value)
            if isinf(narrow) and not isinf(PyFloat_AS_DOUBLE(value)):
                raise unexpected(f"{plan.expected} within 32 bits", value)
            if plan.boxed is None or self.dialect == 3:
                return self.put_double(narrow)
            return self._record(narrow, plan.boxed)
        if kind == Kind.BINARY and isinstance(value, (bytes, bytearray, memoryview)):
            return self._binary(value)
        if kind == Kind.NULL_ONLY and value is None:
            return self.put_null()
        if kind == Kind.NUMBERS and plan.select is None:
            return self._numbers(value, plan)
        if kind == Kind.CONVERTED:
            converted = Planned(plan.encode(value), plan.item)
        else:
            converted = None if plan.select is None else plan.select(value)
        if converted is None:
            raise unexpected(plan.expected, value)
        descend(self)
        self._untyped(converted)
        self.depth -= 1
        return 0

    cdef int _binary(self, object value) except -1:
        cdef Py_buffer view
        if type(value) is memoryview and not value.c_contiguous:
            value = value.tobytes()
        PyObject_GetBuffer(value, &view, PyBUF_SIMPLE)
        try:
            return self.put_binary(<const uint8_t*>view.buf, view.len)
        finally:
            PyBuffer_Release(&view)

    cdef int _collection(self, object value, Plan plan, str type_name) except -1:
        cdef Py_ssize_t index = 0, length = len(value)
        cdef Plan item_plan = plan.item
        cdef bint is_plain = type(value) is list or type(value) is tuple
        if plan.items is not None and length != len(plan.items):
            raise Mismatch(f"expected {plan.expected}, got {length} items")
        # Python has just one empty tuple, which must not become one list that Java's fields share.
        if (length or type(value) is not tuple) and self.put_reference(value, plan):
            return 0
        descend(self)
        cdef bint has_end = self.open_list(type_name, length)
        try:
            for item in value:
                if index == length:
                    index += 1
                    break
                # What only this collection and this loop hold cannot come again, so it needs no table entry.
                self.unshared = <PyObject*>item if Py_REFCNT(item) == 2 and is_plain else NULL
                self._value(item, item_plan if plan.items is None else <Plan>plan.items[index])
                index += 1
        except Exception as error:
            raise in_item(error, index)
        self.unshared = NULL
        if index != length:
            raise Mismatch("the collection changed while it was being written")
        self.depth -= 1
        return self.put_end() if has_end else 0

    cdef int _numbers(self, object value, Plan plan) except -1:
        """Writes a flat array whose dtype `bolt.hessian._arrays` has matched with the plan."""
        cdef Py_buffer view
        PyObject_GetBuffer(value, &view, PyBUF_C_CONTIGUOUS)
        try:
            has_end = self.open_list(plan.type_name, view.len // view.itemsize)
            self.put_numbers(view.buf, view.len // view.itemsize, plan.code)
        finally:
            PyBuffer_Release(&view)
        return self.put_end() if has_end else 0

    cdef int _map(self, object value, Plan plan, str type_name) except -1:
        if self.put_reference(value, plan):
            return 0
        descend(self)
        cdef dict entries = value if type(value) is dict else dict(value.items())
        if type_name is None and self.dialect == 3:
            for key in entries:
                # Java would take a leading `true` for the tag of a type.
                if key is True or type(key) is not str and type(key) is not int and _may_be_true(key):
                    type_name = "java.util.HashMap"
                break
        self.open_map(type_name)
        for key, item in entries.items():
            try:
                self._value(key, plan.key)
                self._value(item, plan.item)
            except Exception as error:
                raise in_item(error, key)
        self.depth -= 1
        return self.put_end()

    cdef int _record(self, object value, Plan plan) except -1:
        cdef Field field
        if self.put_reference(value, plan if plan.is_generic else plan.cls):
            return 0
        if plan.definition is None or plan.keeps_undeclared and getattr(value, UNDECLARED, None) is not None:
            return self._object(plan.encode(value))
        descend(self)
        self.open_object(plan.definition)
        try:
            for entry in plan.fields:
                field = <Field>entry
                if field.getter is None:
                    item = getattr(value, field.name)
                else:
                    item = value if field.getter is ... else field.getter(value)
                self._value(item, field.plan)
        except Exception as error:
            raise in_field(error, field.name)
        self.depth -= 1
        return 0

    cdef int _object(self, object value) except -1:
        cdef dict fields = value.fields
        layout = value.class_name, tuple(fields)
        if self.definitions is None:
            self.definitions = {}
        definition = self.definitions.get(layout)
        if definition is None:
            definition = self.definitions[layout] = Definition(*layout)
        descend(self)
        self.open_object(<Definition>definition)
        for name, item in fields.items():
            try:
                self._untyped(item)
            except Exception as error:
                raise in_field(error, name)
        self.depth -= 1
        return 0


cdef bint _may_be_true(object key) except -1:
    return type(key) is Key or type(key).__name__.startswith("bool")


cdef inline int descend(Writer self) except -1:
    self.depth += 1
    if self.depth > self.max_depth:
        raise Mismatch(f"the value is nested deeper than max_depth ({self.max_depth})")
    return 0
