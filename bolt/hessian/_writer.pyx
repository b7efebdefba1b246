"""Walks Python values by their plans and writes them.

A plan's parts live as long as the plan, so the loops hold them as pointers, which saves counting references.
"""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.datetime cimport PyDateTime_Check, import_datetime
from cpython.dict cimport PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject, PyObject_GenericGetAttr
from cpython.ref cimport Py_REFCNT
from cpython.sequence cimport PySequence_Fast_GET_ITEM, PySequence_Fast_GET_SIZE
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.math cimport isinf
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from bolt._codec cimport Codec, Extended
from bolt.hessian._dates cimport to_milliseconds
from bolt.hessian._numbers cimport LONGEST_NUMBER, double_form, int_form, long_form, tagged
from bolt.hessian._output cimport Output, put_object_head, reserve
from bolt.hessian._plan cimport Definition, Field, Kind, Plan, Planned
from bolt.hessian._text cimport (
    CHUNK,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_ASCII,
    put_string_head,
)

from itertools import islice

from bolt.hessian._plan import CALENDAR
from bolt.hessian._planner import UNTYPED, plan_of_instances
from bolt.java import Key, Object, OutOfRange, TypedList, TypedMap, TypedSet
from bolt.java._arrays import FEATURE
from bolt.java._mismatch import Mismatch, blame, in_field, in_item, public_error, too_deep, unexpected
from bolt.java._undeclared import KEEPERS as _KEEPERS, undeclared_of


cdef enum:
    MOST_VARIANTS = 256

import_datetime()

cdef Plan ANY = UNTYPED
cdef Plan ANY_LIST = plan_of_instances(list)
cdef Plan ANY_MAP = plan_of_instances(dict)
cdef set KEEPERS = _KEEPERS
cdef frozenset NONE_UNSET = frozenset(), ARRAYS = frozenset([FEATURE])


@cython.final
cdef class WrittenPrefix:
    """The constant start of a stream. What follows defines its classes anew, so counts suffice."""


@cython.final
@cython.no_gc
cdef class Writer(Output):
    """Writes one stream of top-level values. It is of no use after an error.

    With `packs_arrays`, a numpy array takes the form that only bolt reads.
    """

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

    cdef object body_of(self, Codec codec, object value):
        """Like finish(), for a stream in which `codec` has written `value`."""
        body = self.finish()
        return Extended(body, ARRAYS, codec, value) if self.has_packed else body

    cdef int write(self, object value, Plan plan=None, str root=None) except -1:
        """Writes a top-level value or a field. A SerializationError's path starts at `root`."""
        if plan is None:
            plan = ANY
        try:
            return self._value(value, plan)
        except Exception as error:
            failure = public_error(error, root or plan.root)
        raise failure

    cdef inline int _value(self, object value, Plan plan) except -1:
        cdef PyObject* wanted = <PyObject*>plan
        if plan.kind == Kind.OPTIONAL and value is not None:
            wanted = <PyObject*>plan.item
        if (<Plan>wanted).kind == Kind.RECORD and type(value) is (<Plan>wanted).cls:
            return self._record(value, <Plan>wanted)
        return self._scalar(value, <Plan>wanted) or self._other(value, <Plan>wanted)

    cdef bint _scalar(self, object value, Plan plan) except -1:
        """Writes a string, number, boolean or null that suits the plan, or returns False.

        It runs no Python code before an error, so the caller need not own the value.
        """
        cdef Kind kind = plan.kind
        cdef PyObject* item
        cdef int overflow
        cdef int64_t number
        reserve(self, LONGEST_NUMBER)
        if kind == Kind.ANY:
            kind = scalar_kind(value)
        if kind == Kind.STRING:
            if not isinstance(value, str):
                return False
            put_text(self, <str>value)
        elif kind == Kind.LONG or kind == Kind.INT:
            if not is_integer(value):
                return False
            number = PyLong_AsLongLongAndOverflow(value, &overflow)
            if overflow:
                return False
            if kind == Kind.LONG:
                self.position = long_form(self.position, number, self.dialect)
            elif plan.low <= number <= plan.high and (plan.boxed is None or self.dialect == 3):
                self.position = int_form(self.position, number)
            else:
                return False
        elif kind == Kind.DOUBLE and isinstance(value, float):
            self.position = double_form(self.position, PyFloat_AS_DOUBLE(value), self.dialect)
        elif kind == Kind.BOOLEAN and type(value) is bool:
            self.position = tagged(self.position, 0x54 if value is True else 0x46, 0, 0)
        elif (kind == Kind.OPTIONAL or kind == Kind.NULL_ONLY) and value is None:
            self.position = tagged(self.position, b"N", 0, 0)
        elif kind == Kind.OPTIONAL:
            item = <PyObject*>plan.item
            return self._scalar(value, <Plan>item)
        else:
            return False
        return True

    cdef int _other(self, object value, Plan plan) except -1:
        """Writes what _scalar() has declined."""
        cdef Kind kind = plan.kind
        cdef PyObject* item
        if kind == Kind.RECORD or kind == Kind.BUILT:
            if type(value) is plan.cls or plan.accepts is not None and isinstance(value, plan.accepts):
                return self._record(value, plan)
            if type(value) in plan.twins:
                return self._record(value, plan)
        elif kind == Kind.ANY:
            return self._untyped(value)
        elif kind == Kind.OPTIONAL:
            item = <PyObject*>plan.item
            return self._other(value, <Plan>item)
        elif kind == Kind.COLLECTION:
            if type(value) is plan.cls or isinstance(value, plan.accepts):
                return self._collection(value, plan, plan.type_name)
        elif kind == Kind.MAP:
            if type(value) is dict or isinstance(value, plan.accepts):
                return self._map(value, plan, plan.type_name)
        elif kind == Kind.DATE:
            if PyDateTime_Check(value):
                return self.put_date(to_milliseconds(value))
        elif kind == Kind.ENUM:
            if type(value) is plan.cls:
                return self._enum(value, plan)
        elif kind == Kind.DECIMAL:
            if type(value) is plan.cls or isinstance(value, plan.cls):
                return self._decimal(value, plan)
        return self._unusual(value, plan)

    cdef int _untyped(self, object value) except -1:
        if type(value) is list:
            return self._collection(value, ANY_LIST, None)
        if type(value) is dict:
            return self._map(value, ANY_MAP, None)
        cls = type(value)
        if cls is bytes:
            return self._binary(value, True)
        elif cls is OutOfRange and value.class_name == "java.util.Date":
            return self.put_date(value.fields["time"])
        elif cls is Object or cls is OutOfRange:
            return self._refers(value, ANY) or self._object(value.class_name, value.fields.copy(), NONE_UNSET)
        elif cls is Planned:
            return self._value((<Planned>value).value, (<Planned>value).plan)
        elif cls is TypedList or cls is TypedSet:
            return self._collection(value, ANY_LIST, value.type_name)
        elif cls is TypedMap:
            return self._map(value, ANY_MAP, value.type_name)
        elif cls is Key:
            descend(self)
            self._value(value.value, ANY)
            self.depth -= 1
            return 0
        return self._value(value, plan_of_instances(cls))

    cdef int _enum(self, object value, Plan plan) except -1:
        name = plan.names.get(value._name_)
        if name is None:
            name = plan.encode(value)
        if self.put_reference(value, plan.cls):
            return 0
        put_object_head(self, plan.definition)
        return put_text(self, name)

    cdef int _decimal(self, object value, Plan plan) except -1:
        cdef str text = str(value) if type(value) is plan.cls else plan.cls.__str__(value)
        if not "0" <= text[text[0] == "-"] <= "9":
            raise Mismatch(f"java.math.BigDecimal cannot hold {text}")
        put_object_head(self, plan.definition)
        return put_text(self, text)

    cdef int _unusual(self, object value, Plan plan) except -1:
        """Writes the rarer kinds, and values of another class than their plan's own."""
        cdef Kind kind = plan.kind
        cdef double narrow
        cdef int overflow
        if (kind == Kind.INT or kind == Kind.LONG) and is_integer(value):
            if plan.low <= PyLong_AsLongLongAndOverflow(value, &overflow) <= plan.high and not overflow:
                return self._record(value, plan.boxed)
            raise unexpected(f"{plan.expected} from {plan.low} to {plan.high}", value)
        if kind == Kind.FLOAT and isinstance(value, float):
            narrow = <float>PyFloat_AS_DOUBLE(value)
            if isinf(narrow) and not isinf(PyFloat_AS_DOUBLE(value)):
                raise unexpected(f"{plan.expected} within 32 bits", value)
            if plan.boxed is None or self.dialect == 3:
                return self.put_double(narrow)
            return self._record(narrow, plan.boxed)
        if kind == Kind.BINARY and isinstance(value, (bytes, bytearray, memoryview)):
            return self._binary(value, type(value) is bytes or plan.is_private)
        if kind == Kind.NUMBERS and plan.select is None:
            return self._numbers(value, plan)
        if kind == Kind.CONVERTED:
            if plan.is_secret:
                try:
                    return self._value(plan.encode(value), plan.item)
                except Exception:
                    raise Mismatch(f"expected {plan.expected}, got a value of another type") from None
            return self._value(value if plan.encode is None else plan.encode(value), plan.item)
        if kind == Kind.NUMBERS and self.packs_arrays:
            converted, self.has_packed = plan.pack(value), True
        else:
            converted = None if plan.select is None else plan.select(value)
        if converted is None:
            raise unexpected(plan.expected, value)
        descend(self)
        self._value(converted, ANY)
        self.depth -= 1
        return 0

    cdef int _binary(self, object value, bint is_constant) except -1:
        cdef Py_buffer view
        if type(value) is memoryview and not value.c_contiguous:
            value = value.tobytes()
        PyObject_GetBuffer(value, &view, PyBUF_SIMPLE)
        try:
            return self.put_binary(<const uint8_t*>view.buf, view.len, value if is_constant else None)
        finally:
            PyBuffer_Release(&view)

    cdef inline int _refers(self, object value, object role) except -1:
        return 0 if <PyObject*>value == self.unshared else self.put_reference(value, role)

    cdef int _collection(self, object value, Plan plan, str type_name) except -1:
        cdef Py_ssize_t index = 0, length = len(value)
        cdef PyObject* item_plan = <PyObject*>plan.item
        cdef PyObject* item
        if plan.items is not None and length != len(plan.items):
            raise Mismatch(f"expected {plan.expected}, got {length} items")
        # Python has just one empty tuple, which must not become one list that Java's fields share.
        if (length or type(value) is not tuple) and self._refers(value, plan):
            return 0
        descend(self)
        cdef bint has_end = self.open_list(type_name, length)
        items = value if type(value) is list or type(value) is tuple else list(islice(value, length + 1))
        try:
            while index < length == PySequence_Fast_GET_SIZE(items):
                item = PySequence_Fast_GET_ITEM(items, index)
                if plan.items is not None:
                    item_plan = PyTuple_GET_ITEM(plan.items, index)
                if not self._scalar(<object>item, <Plan>item_plan):
                    # What only this collection holds cannot come again, so it needs no table entry.
                    self.unshared = item if Py_REFCNT(<object>item) == 1 and items is value else NULL
                    held = <object>item
                    self._other(held, <Plan>item_plan)
                index += 1
        finally:
            if index < length and length == PySequence_Fast_GET_SIZE(items):
                blame(in_item, index)
        self.unshared = NULL
        if length != PySequence_Fast_GET_SIZE(items):
            raise Mismatch("the collection changed while it was being written")
        self.depth -= 1
        return self.put_end() if has_end else 0

    cdef int _numbers(self, object value, Plan plan) except -1:
        """Writes an array as Java's nested ones. `bolt.hessian._arrays` has matched it with the plan."""
        cdef Py_buffer view
        PyObject_GetBuffer(value, &view, PyBUF_C_CONTIGUOUS)
        try:
            if self.depth + view.ndim > self.max_depth:
                raise too_deep(self.max_depth)
            types = ["[" * (view.ndim - 1 - level) + plan.type_name for level in range(view.ndim)]
            return self._rows(&view, 0, <const char*>view.buf, types, plan.code)
        finally:
            PyBuffer_Release(&view)

    cdef int _rows(self, Py_buffer* view, int level, const char* data, list types, char code) except -1:
        cdef Py_ssize_t index, length = view.shape[level]
        if level == view.ndim - 1 and code == b"b":
            return self.put_binary(<const uint8_t*>data, length, None)
        cdef bint has_end = self.open_list(types[level], length)
        if level == view.ndim - 1:
            self.put_numbers(data, length, code)
        else:
            for index in range(length):
                self._rows(view, level + 1, data + index * view.strides[level], types, code)
        return self.put_end() if has_end else 0

    cdef int _map(self, object value, Plan plan, str type_name) except -1:
        cdef PyObject* key_plan = <PyObject*>plan.key
        cdef PyObject* item_plan = <PyObject*>plan.item
        cdef PyObject* next_key
        cdef PyObject* next_item
        cdef Py_ssize_t first = 0, place = 0, count = 0, _
        cdef bint in_entry = False
        if self._refers(value, plan):
            return 0
        descend(self)
        entries = value if type(value) is dict else dict(value.items())
        # In dialect 3, Java would take a leading `true` for the tag of a type.
        if type_name is None and self.dialect == 3 and PyDict_Next(entries, &first, &next_key, NULL):
            if may_be_true(<object>next_key):
                type_name = "java.util.HashMap"
        self.open_map(type_name)
        try:
            while PyDict_Next(entries, &place, &next_key, &next_item):
                key, item, in_entry = <object>next_key, <object>next_item, True
                if entries is value and not (plan.members is None and is_plain_entry(key, item, plan)):
                    # Python code may run from here on, and with it a thread that changes the dict.
                    entries, place = (<dict>value).copy(), 0
                    for _ in range(count + 1):
                        PyDict_Next(entries, &place, NULL, NULL)
                self._value(key, <Plan>key_plan)
                if plan.members is None:
                    self._value(item, <Plan>item_plan)
                else:
                    self._value(item, plan.members.get(key, ANY))
                in_entry = False
                count += 1
        finally:
            if in_entry:
                blame(in_item, key)
        self.depth -= 1
        return self.put_end()

    cdef int _record(self, object value, Plan plan) except -1:
        cdef PyObject* role = <PyObject*>plan if plan.is_generic else <PyObject*>plan.cls
        cdef PyObject* definition = <PyObject*>plan.definition
        cdef PyObject* fields = <PyObject*>plan.sent
        cdef PyObject* field
        cdef PyObject* name = NULL
        cdef PyObject* field_plan
        cdef Py_ssize_t index
        if self._refers(value, <object>role):
            return 0
        if plan.definition is None or KEEPERS and type(value) in KEEPERS and undeclared_of(value) is not None:
            class_name, parts, unset = plan.encode(value)
            return self._object(class_name, parts, unset)
        if plan.is_model:
            return self._model(value, plan)
        descend(self)
        put_object_head(self, <Definition>definition)
        try:
            for index in range(len(<tuple>fields)):
                field = PyTuple_GET_ITEM(<tuple>fields, index)
                name, field_plan = <PyObject*>(<Field>field).name, <PyObject*>(<Field>field).plan
                if (<Field>field).getter is None:
                    self._value(getattr(value, <str>name), <Plan>field_plan)
                else:
                    getter = (<Field>field).getter
                    self._value(value if getter is ... else getter(value), <Plan>field_plan)
            name = NULL
        finally:
            if name != NULL:
                blame(in_field, <str>name)
        self.depth -= 1
        return 0

    cdef int _model(self, object value, Plan plan) except -1:
        """Writes a pydantic model, whose attributes are slow to get in the usual way."""
        cdef dict attributes = PyObject_GenericGetAttr(value, "__dict__")
        cdef Field field = None
        chosen = PyObject_GenericGetAttr(value, "__pydantic_fields_set__")
        descend(self)
        put_object_head(self, plan.definition if len(chosen) == len(plan.fields) else variant(plan, chosen))
        try:
            for field in plan.sent:
                item = attributes[field.name]
                # A default is never validated, and `name: str = None` is a common way to write a field.
                self._value(item, ANY if item is None and field.name not in chosen else field.plan)
        except Exception as error:
            raise in_field(error, field.name)
        self.depth -= 1
        return 0

    cdef int _object(self, object class_name, dict fields, object unset) except -1:
        if class_name == CALENDAR:
            fields = dict(sorted(fields.items()))  # See Definition.is_javas_calendar.
        layout = class_name, tuple(fields), unset
        if self.definitions is None:
            self.definitions = {}
        definition = self.definitions.get(layout)
        if definition is None:
            definition = self.definitions[layout] = Definition(*layout)
        descend(self)
        put_object_head(self, <Definition>definition)
        for name, item in fields.items():
            try:
                self._value(item, ANY)
            except Exception as error:
                raise in_field(error, name)
        self.depth -= 1
        return 0


cdef Definition variant(Plan plan, object chosen):
    """The definition of a model in which only the chosen fields are set."""
    key = frozenset(chosen)
    definition = plan.variants.get(key)
    if definition is None:
        if len(plan.variants) >= MOST_VARIANTS:
            plan.variants.clear()
        names = plan.definition.field_names
        unset = [name for name, field in zip(names, plan.sent) if field.name not in key]
        definition = plan.variants[key] = Definition(plan.definition.class_name, names, unset)
    return definition


cdef inline bint is_plain_entry(object key, object item, Plan plan) noexcept:
    return is_plain(key, plan.key) and is_plain(item, plan.item)


cdef inline bint is_plain(object value, Plan plan) noexcept:
    """Whether the value is written, or refused, without any Python code running."""
    cdef Kind kind = scalar_kind(value)
    cdef int overflow = 0
    if kind == Kind.LONG:
        PyLong_AsLongLongAndOverflow(value, &overflow)
    return kind != Kind.ANY and not overflow and (plan.kind == kind or plan.kind == Kind.ANY)


cdef inline Kind scalar_kind(object value) noexcept:
    """How a value that has no annotation is written, if it is one of the commonest scalars; else ANY."""
    if type(value) is str:
        return Kind.STRING
    if type(value) is int:
        return Kind.LONG
    if type(value) is float:
        return Kind.DOUBLE
    if type(value) is bool:
        return Kind.BOOLEAN
    return Kind.NULL_ONLY if value is None else Kind.ANY


cdef inline bint is_integer(object value) noexcept:
    return isinstance(value, int) and type(value) is not bool


cdef inline int put_text(Writer self, str text) except -1:
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(text)
    if length > CHUNK or not PyUnicode_IS_ASCII(text):
        return self.put_string(text)
    reserve(self, 3 + length)
    cdef uint8_t* out = put_string_head(self.position, length, self.dialect)
    self.position = out + length
    memcpy(out, PyUnicode_DATA(text), length)
    return 0


cdef inline bint may_be_true(object key) except -1:
    if type(key) is str or type(key) is int:
        return False
    return type(key) is Key or type(key).__name__.startswith("bool")


cdef inline int descend(Writer self) except -1:
    self.depth += 1
    if self.depth > self.max_depth:
        raise too_deep(self.max_depth)
    return 0
