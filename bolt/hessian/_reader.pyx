"""Reads Python values by their plans."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject, PyObject_GenericSetAttr, PyTypeObject
from cpython.ref cimport Py_XDECREF, Py_XINCREF
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, memcpy

from bolt.hessian._dates cimport from_milliseconds
from bolt.hessian._input cimport Family, Input, ListHead
from bolt.hessian._plan cimport Binding, Definition, Field, Kind, Plan
from bolt.hessian._syntax cimport fits_dialect

from bolt.hessian._binder import bind, new_list, new_map
from bolt.java._budget import SAMPLED, SAMPLED_AT, Budget
from bolt.hessian._planner import UNTYPED
from bolt.java import Date, Int, Object
from bolt.java._declarations import classes_by_name
from bolt.java._mismatch import Mismatch, in_field, in_item, public_error, unexpected
from bolt.java._records import BY_CONSTRUCTOR, UNDECLARED


cdef extern from "Python.h":
    PyTypeObject PyLong_Type

    ctypedef struct Allocator "PyTypeObject":
        object (*tp_new)(PyTypeObject* cls, object args, PyObject* kwargs)


cdef enum:
    SHORT_VALUE = 64

cdef Plan ANY = UNTYPED
cdef Py_ssize_t SAMPLE_MASK = SAMPLED - 1, SAMPLE_PLACE = SAMPLED_AT
cdef dict DECLARED = classes_by_name
cdef tuple SMALL_INTS = tuple(map(Int, range(-16, 1024)))


@cython.final
cdef class ReadPrefix:
    """The start of a stream and its tables, after which streams with the same start can resume."""


@cython.final
@cython.no_gc
cdef class Reader(Input):
    """Reads one stream of top-level values. It is of no use after an error, or once its data is gone."""

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.slot_count):
            Py_XDECREF(self.slots[index].value)
        if self.slots != self.first_slots:
            PyMem_Free(self.slots)

    @staticmethod
    cdef Reader create(const uint8_t* data, Py_ssize_t size, int dialect, int max_depth):
        cdef Reader reader = Reader.__new__(Reader)
        reader.attach(data, size, dialect)
        reader.max_depth = max_depth
        reader.slots = reader.first_slots
        reader.slot_capacity = sizeof(reader.first_slots) // sizeof(Slot)
        return reader

    cdef ReadPrefix snapshot(self):
        """What has been read so far, which may stop between two fields of an object."""
        cdef ReadPrefix prefix = ReadPrefix.__new__(ReadPrefix)
        prefix.data = self.start[:self.position - self.start]
        prefix.dialect = self.dialect
        prefix.definitions, prefix.types = self.definitions, self.types
        prefix.offsets = tuple([self.slots[index].offset for index in range(self.next_slot)])
        self.shares_tables = True
        return prefix

    cdef bint resume(self, ReadPrefix prefix) except -1:
        """Skips the prefix and returns True if the stream, of which nothing is read yet, starts with it."""
        cdef Py_ssize_t size = len(prefix.data)
        if prefix.dialect != self.dialect or size > self.end - self.start:
            return False
        if memcmp(self.start, PyBytes_AS_STRING(prefix.data), size) != 0:
            return False
        for offset in prefix.offsets:
            add_slot(self, offset)
        self.next_slot = self.slot_count
        self.position = self.tabled_until = self.start + size
        self.definitions, self.types, self.shares_tables = prefix.definitions, prefix.types, True
        return True

    cdef object read(self, Plan plan=None, str root=None):
        """Reads a top-level value or a field. A SerializationError's path starts at `root`."""
        if plan is None:
            plan = ANY
        try:
            return self._value(plan)
        except Exception as error:
            failure = self.explain(error, root or plan.root)
        raise failure

    cdef object read_or_throwable(self, Plan plan=None, str root=None):
        """Like read(), but any Throwable may come instead, and is returned."""
        cdef Definition definition = None
        if plan is None:
            plan = ANY
        try:
            if self.peek(plan.item if plan.kind == Kind.OPTIONAL else plan) == Family.OBJECT_TAG:
                definition = next_definition(self)
            return self._value(ANY if definition is not None and definition.is_throwable else plan)
        except Exception as error:
            failure = self.explain(error, root or plan.root)
        raise failure

    cdef Definition open_object(self):
        """Reads an object's head. The caller then reads a value for each of its `field_names`."""
        try:
            if self.peek(ANY) != Family.OBJECT_TAG:
                raise unexpected("an object", self._value(ANY))
            add_slot(self, self.position - self.start)
            self.next_slot += 1
            return self.take_object_head()
        except Exception as error:
            failure = self.explain(error, "body")
        raise failure

    cdef int finish(self) except -1:
        """Raises unless the whole stream has been read."""
        if self.position != self.end:
            raise self.explain(Mismatch(f"{self.end - self.position} bytes follow the last value"), "body")
        return 0

    cdef object explain(self, object error, str root):
        """Makes the SerializationError for an error, which blames the dialect if the other one fits."""
        failure = public_error(error, root)
        cdef int other = 7 - self.dialect
        if fits_dialect(self, other, self.max_depth) and not fits_dialect(self, self.dialect, self.max_depth):
            failure = public_error(
                Mismatch(
                    f"the data is in Hessian dialect {other}, but this end has dialect={self.dialect}; "
                    f"give both ends the same `dialect` setting ({failure.message})"
                ),
                "body",
            )
        return failure

    cdef object _value(self, Plan plan):
        cdef Kind kind = plan.kind
        cdef int64_t number
        cdef int family = self.families[self.position[0]] if self.position < self.end else 0
        if kind == Kind.OPTIONAL:
            return self._value(ANY if family == Family.NULL_TAG else plan.item)
        if family == Family.INVALID_TAG or family == Family.DEFINITION_TAG:
            family = self.peek(plan)
        if family == Family.STRING_TAG:
            if kind == Kind.STRING or kind == Kind.ANY:
                return self.take_string()
        elif family == Family.INT_TAG or family == Family.LONG_TAG:
            if kind == Kind.INT or kind == Kind.LONG:
                number = self.take_integer()
                return number if plan.low <= number <= plan.high else plan.adopt(number)
            if kind == Kind.ANY:
                number = self.take_integer()
                return number if family == Family.LONG_TAG else java_int(number)
        elif family == Family.DOUBLE_TAG:
            if kind == Kind.DOUBLE or kind == Kind.ANY:
                return self.take_double()
        elif family == Family.BOOLEAN_TAG:
            if kind == Kind.BOOLEAN or kind == Kind.ANY:
                self.position += 1
                return self.position[-1] == b"T"
        elif family == Family.OBJECT_TAG:
            if kind in (Kind.RECORD, Kind.BUILT, Kind.ENUM, Kind.DECIMAL, Kind.ANY):
                return self._object(plan)
        elif family == Family.LIST_TAG:
            if kind == Kind.COLLECTION or kind == Kind.ANY:
                return self._collection(plan)
        elif family == Family.MAP_TAG:
            if kind == Kind.MAP or kind == Kind.ANY:
                return self._map(plan)
        elif family == Family.NULL_TAG:
            if kind == Kind.ANY or kind == Kind.NULL_ONLY:
                self.position += 1
                return None
        elif family == Family.DATE_TAG:
            if kind == Kind.DATE or kind == Kind.ANY:
                return from_milliseconds(self.take_date(), plan.cls if kind == Kind.DATE else Date)
        elif family == Family.BINARY_TAG:
            if kind == Kind.BINARY or kind == Kind.ANY:
                return self.take_binary()
        return self._unusual(plan, family)

    cdef object _unusual(self, Plan plan, int family):
        """Reads the rarer kinds, and values in another form than their plan's own."""
        cdef Plan chosen
        if plan.kind == Kind.CONVERTED:
            self.converting += 1
            value = self._value(plan.item)
            self.converting -= 1
            return plan.decode(value)
        if family == Family.REFERENCE_TAG:
            return self._reference(plan)
        if plan.kind == Kind.NUMBERS and family == Family.LIST_TAG:
            return self._numbers(plan)
        if plan.kind == Kind.CHOICE:
            chosen = self._chosen(plan, family)
            if chosen is not None:
                return self._value(chosen)
        return adopted(plan, self._value(ANY))

    cdef Plan _chosen(self, Plan plan, int family):
        if family == Family.OBJECT_TAG:
            return plan.members.get(next_definition(self).class_name)
        return plan.members.get(family)

    cdef Py_ssize_t _open(self, Plan plan) except -1:
        """Numbers the list, map or object that starts here, and goes one level down."""
        cdef Py_ssize_t index = self.next_slot
        self.depth += 1
        if self.depth > self.max_depth:
            raise Mismatch(f"the value is nested deeper than max_depth ({self.max_depth})")
        self.next_slot += 1
        if index == self.slot_count:
            add_slot(self, self.position - self.start)
        if not self.replaying:
            self.slots[index].plan = <PyObject*>plan
        return index

    cdef int _fill(self, Py_ssize_t index, Plan plan, object value) except -1:
        if self.replaying:
            self.replayed.setdefault((index, plan), value)
        elif self.slots[index].value == NULL:
            Py_XINCREF(<PyObject*>value)
            self.slots[index].value = <PyObject*>value
        return 0

    cdef object _reference(self, Plan plan):
        cdef Py_ssize_t index = self.take_reference()
        if index >= self.next_slot:
            raise Mismatch(f"the reference {index} points at nothing")
        cdef Slot slot = self.slots[index]
        cdef int family = self.families[self.start[slot.offset]]
        cdef const uint8_t* resume_at = self.position
        if plan.kind == Kind.CHOICE and slot.plan != <PyObject*>plan:
            self.position = self.start + slot.offset
            plan = self._chosen(plan, family) or plan
            self.position = resume_at
        if slot.plan == <PyObject*>plan:
            if slot.value == NULL:
                raise Mismatch(f"{plan.expected} contains itself, but cannot be made before its contents")
            value = <object>slot.value
        elif slot.value != NULL and family == Family.OBJECT_TAG and suits(<object>slot.value, plan):
            value = <object>slot.value
        else:
            value = self._replay(index, plan)
        if self.converting:
            self._budget().spend_on_copy(value)
        return value

    cdef object _replay(self, Py_ssize_t index, Plan plan):
        """Reads a shared value again for another plan, once."""
        cdef const uint8_t* resume_at = self.position
        cdef Py_ssize_t next_slot = self.next_slot, offset = self.slots[index].offset
        if self.replayed is None:
            self.replayed = {}
        value = self.replayed.get((index, plan))
        if value is not None:
            return value
        self.position, self.next_slot = self.start + offset, index
        self.replaying += 1
        value = self._value(plan)
        self.replaying -= 1
        if self.position - self.start - offset > SHORT_VALUE:
            self._budget().spend(self.position - self.start - offset)
        if not isinstance(value, (list, set, dict)):  # Those have entered themselves, if they may be shared.
            self.replayed[index, plan] = value
        self.position, self.next_slot = resume_at, next_slot
        return value

    cdef object _budget(self):
        if self.budget is None:
            self.budget = Budget(self.end - self.start)
        return self.budget

    cdef object _collection(self, Plan plan):
        cdef Py_ssize_t index = self._open(plan), count = 0
        cdef ListHead head
        cdef str type_name = self.take_list_head(&head)
        cdef Plan item_plan = ANY if plan.item is None else plan.item
        cdef dict hashes = None
        cls = plan.cls
        if plan.kind != Kind.ANY:
            items = set() if cls is set or cls is frozenset else []
        elif type_name is None:
            items, cls = [], list
        else:
            items, cls = new_list(type_name)
        if not isinstance(items, list):
            hashes = {}
        if type(items) is cls:
            share(self, index, plan, items, type_name)
        # The declared length is never allocated: memory follows the items that really come.
        try:
            while count != head.length if head.length >= 0 else not self.take_end():
                if plan.items is not None:
                    item_plan = plan.items[count] if count < len(plan.items) else ANY
                item = self._value(item_plan)
                if hashes is None:
                    (<list>items).append(item)
                else:
                    (<set>items).add(self._key(item, items, item_plan, hashes))
                count += 1
        except Exception as error:
            raise in_item(error, count)
        self.close_list(head)
        self.depth -= 1
        if plan.items is not None and count != len(plan.items):
            raise Mismatch(f"expected {plan.expected}, got {count} items")
        if type(items) is not cls:
            items = cls(items) if plan.decode is None else plan.decode(items)
            self._fill(index, plan, items)
        return items

    cdef object _numbers(self, Plan plan):
        cdef const uint8_t* opening = self.position
        cdef Py_ssize_t index = self._open(plan)
        cdef ListHead head
        cdef Py_buffer view
        cdef str type_name = self.take_list_head(&head)
        array, code = plan.allocate(type_name, head.length)
        if array is None:  # Rows, or items of unknown type or number, go through a list.
            self.position, self.next_slot = opening, index
            self.depth -= 1
            return self._unusual(code, Family.LIST_TAG)
        PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
        try:
            self.take_numbers(view.buf, head.length, code)
        finally:
            PyBuffer_Release(&view)
        self.close_list(head)
        self.depth -= 1
        array = plan.decode(array)
        self._fill(index, plan, array)
        return array

    cdef object _map(self, Plan plan):
        cdef Py_ssize_t index = self._open(plan)
        cdef str type_name = self.take_map_head()
        cdef Plan key_plan = ANY, item_plan = ANY
        cdef dict hashes = None
        if plan.kind == Kind.ANY:
            entries = {} if type_name is None else new_map(type_name)
        else:
            entries = {} if plan.cls is dict else plan.cls()
            key_plan, item_plan = plan.key, plan.item
        share(self, index, plan, entries, type_name)
        while not self.take_end():
            key = self._value(key_plan)
            try:
                if type(key) is not str or key in entries:
                    if hashes is None:
                        hashes = {}
                    key = self._key(key, entries, key_plan, hashes)
                entries[key] = self._value(item_plan)
            except Exception as error:
                raise in_item(error, key)
        self.depth -= 1
        return entries

    cdef object _key(self, object key, object container, Plan plan, dict hashes):
        cls = type(key)
        if cls is str or cls is Int or cls is int and -0x8000000000000000 <= key <= 0x7fffffffffffffff:
            if key not in container:
                size = len(container)
                if cls is not str and size > SAMPLE_MASK and size & SAMPLE_MASK == SAMPLE_PLACE:
                    self._budget().spend_on_search(key, container)
                return key
        return self._budget().admit(key, container, hashes, plan.kind == Kind.ANY)

    cdef object _object(self, Plan plan):
        cdef Py_ssize_t index = self._open(plan)
        cdef Definition definition = self.take_object_head()
        cdef Binding binding = binding_for(definition, plan)
        cdef Plan target = binding.target
        if target.kind == Kind.RECORD:
            value = self._record(index, definition, binding)
        elif target.kind == Kind.BUILT:
            value = self._built(index, definition, binding)
        elif target.kind == Kind.ANY:
            value, fields = Object.__new__(Object), {}
            value.class_name, value.fields = definition.class_name, fields
            self._fill(index, plan, value)
            self._fields(binding, None, fields)
        else:  # An enum or a BigDecimal, whose one field is a string.
            text = self._value((<Field>binding.fields[0]).plan)
            value = target.members.get(text) if target.kind == Kind.ENUM else plain_decimal(text, target)
            if value is None:
                value = target.decode(text)
            self._fill(index, plan, value)
        self.depth -= 1
        return value if target is plan or plan.kind == Kind.ANY else adopted(plan, value)

    cdef object _record(self, Py_ssize_t index, Definition definition, Binding binding):
        cdef Plan plan = binding.target
        cdef dict undeclared = {} if binding.has_undeclared else None
        instance = (<Allocator*>plan.cls).tp_new(<PyTypeObject*>plan.cls, (), NULL)
        self._fill(index, binding.wanted, instance)
        self._fields(binding, instance, undeclared)
        if undeclared is not None and plan.keeps_undeclared:
            PyObject_GenericSetAttr(instance, UNDECLARED, Object(definition.class_name, undeclared))
        if plan.check is not None:
            plan.check(instance)
        return instance

    cdef object _built(self, Py_ssize_t index, Definition definition, Binding binding):
        cdef Plan plan = binding.target
        if plan.construct is not None and binding.fields == plan.fields:
            return self._constructed(index, binding)
        cdef dict undeclared = {}
        instance = None
        if plan.allocate is not None:
            instance = plan.allocate(definition.class_name)
            self._fill(index, binding.wanted, instance)
        self.converting += 1
        values = self._fields(binding, None, undeclared)
        self.converting -= 1
        instance = plan.build(values, undeclared, definition.class_name, instance)
        self._fill(index, binding.wanted, instance)
        return instance

    cdef object _constructed(self, Py_ssize_t index, Binding binding):
        cdef list values = []
        cdef Field field
        self.converting += 1
        try:
            for field in binding.fields:
                values.append(self._value(field.plan))
        except Exception as error:
            raise in_field(error, field.name)
        self.converting -= 1
        instance = binding.target.construct(*values)
        self._fill(index, binding.wanted, instance)
        return instance

    cdef dict _fields(self, Binding binding, object target, dict undeclared):
        """Sets the declared fields on `target`, or returns them if there is none."""
        cdef dict values = {} if target is None and binding.target.kind != Kind.ANY else None
        cdef Field field
        try:
            for entry in binding.fields:
                field = <Field>entry
                value = self._value(field.plan)
                if not field.is_declared:
                    undeclared[field.name] = value
                elif target is None:
                    values[field.name] = value
                else:
                    PyObject_GenericSetAttr(target, field.name, value)
            for entry in binding.missing:
                field = <Field>entry
                value = field.default()
                if value is BY_CONSTRUCTOR:
                    continue
                if target is None:
                    values[field.name] = value
                else:
                    PyObject_GenericSetAttr(target, field.name, value)
        except Exception as error:
            raise in_field(error, field.name)
        return values


cdef inline object java_int(int64_t number):
    if -16 <= number < 1024:
        return SMALL_INTS[number + 16]
    return (<Allocator*>&PyLong_Type).tp_new(<PyTypeObject*>Int, (number,), NULL)


cdef inline object plain_decimal(str text, Plan plan):
    """Converts a number with no exponent, which cannot fail; anything else gives None."""
    cdef Py_UCS4 character
    cdef Py_ssize_t index = 0, digits = 0, points = 0
    for character in text:
        if "0" <= character <= "9":
            digits += 1
        elif character == ".":
            points += 1
        elif character != "-" or index:
            return None
        index += 1
    return plan.cls(text) if digits and points <= 1 else None


cdef object adopted(Plan plan, object value):
    if plan.adopt is None:
        raise unexpected(plan.expected, value)
    return plan.adopt(value)


cdef inline bint suits(object value, Plan plan) except -1:
    """Whether an object that was read for another plan can stand for this one as it is."""
    if plan.kind in (Kind.RECORD, Kind.BUILT, Kind.ENUM, Kind.DECIMAL):
        return not plan.is_generic and isinstance(value, plan.cls)
    return plan.kind == Kind.ANY


cdef inline int share(Reader self, Py_ssize_t index, Plan plan, object container, str type_name) except -1:
    # Java has one immutable instance of each of these. Python's are mutable, so each use gets its own.
    if type_name is not None and type_name.startswith("java.util.Collections$Empty"):
        if not self.replaying:
            self.slots[index].plan = NULL
        return 0
    return self._fill(index, plan, container)


cdef Definition next_definition(Reader self):
    cdef const uint8_t* opening = self.position
    definition = self.take_object_head()
    self.position = opening
    return definition


cdef inline Binding binding_for(Definition definition, Plan plan):
    cdef Binding binding = definition.latest
    if binding is not None and binding.wanted is plan and binding.is_final:
        return binding
    declared = DECLARED.get(definition.class_name)
    if binding is None or binding.wanted is not plan:
        binding = None if definition.bindings is None else definition.bindings.get(plan)
    if binding is None or binding.declared is not declared:
        binding = bind(definition, plan)
        binding.wanted, binding.declared = plan, declared
        # No later declaration can change what a class's own name means to it.
        binding.is_final = plan.definition is not None and plan.definition.class_name == definition.class_name
        if definition.bindings is None:
            definition.bindings = {}
        definition.bindings[plan] = binding
    definition.latest = binding
    return binding


cdef int add_slot(Reader self, Py_ssize_t offset) except -1:
    cdef Slot* slots
    if self.slot_count == self.slot_capacity:
        slots = <Slot*>PyMem_Malloc(2 * self.slot_count * sizeof(Slot))
        if slots == NULL:
            raise MemoryError
        memcpy(slots, self.slots, self.slot_count * sizeof(Slot))
        if self.slots != self.first_slots:
            PyMem_Free(self.slots)
        self.slots, self.slot_capacity = slots, 2 * self.slot_count
    self.slots[self.slot_count] = Slot(offset, NULL, NULL)
    self.slot_count += 1
    return 0
