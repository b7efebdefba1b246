"""Reads Python values by their plans.

A plan's parts live as long as the plan, so the loops hold them as pointers, which saves counting references.
"""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.dict cimport PyDict_SetDefault
from cpython.object cimport PyObject, PyObject_GenericSetAttr
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.stdint cimport int64_t, uint8_t

from bolt.hessian._dates cimport from_milliseconds
from bolt.hessian._history cimport History, Slot, add_slot, fill_slot, open_slot
from bolt.hessian._input cimport (
    Family,
    ListHead,
    take_double,
    take_end,
    take_integer,
    take_object_head,
    take_string,
)
from bolt.hessian._making cimport java_int, new_instance, new_list, plain_decimal, take_word
from bolt.hessian._plan cimport Binding, Definition, Field, Kind, Plan
from bolt.hessian._syntax cimport explained

from bolt.hessian._binder import bind, typed_list, typed_map
from bolt.hessian._planner import UNTYPED
from bolt.java import Date, Int, Object
from bolt.java._budget import SAMPLED, SAMPLED_AT, Budget
from bolt.java._declarations import classes_by_name
from bolt.java._mismatch import Mismatch, blame, in_field, in_item, unexpected
from bolt.java._records import BY_CONSTRUCTOR, UNDECLARED


cdef extern from "Python.h":
    Py_ssize_t PyDict_GET_SIZE(object entries)
    # Cython's own version would take the room in a new list for a list that has shrunk.
    int append "PyList_Append"(object items, object item) except -1


cdef enum:
    SHORT_VALUE = 64

cdef Plan ANY = UNTYPED
cdef Py_ssize_t SAMPLE_MASK = SAMPLED - 1, SAMPLE_PLACE = SAMPLED_AT
cdef dict DECLARED = classes_by_name


@cython.final
@cython.no_gc
cdef class Reader(History):
    """Reads one stream of top-level values. It is of no use after an error, or once its data is gone."""

    @staticmethod
    cdef Reader create(const uint8_t* data, Py_ssize_t size, int dialect, int max_depth):
        cdef Reader reader = Reader.__new__(Reader)
        reader.attach(data, size, dialect)
        reader.max_depth = max_depth
        reader.slots = reader.first_slots
        reader.slot_capacity = sizeof(reader.first_slots) // sizeof(Slot)
        return reader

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
            return <Definition>take_object_head(self)
        except Exception as error:
            failure = self.explain(error, "body")
        raise failure

    cdef int finish(self) except -1:
        """Raises unless the whole stream has been read."""
        if self.position != self.end:
            raise self.explain(Mismatch(f"{self.end - self.position} bytes follow the last value"), "body")
        return 0

    cdef object explain(self, object error, str root):
        return explained(self, error, root, self.max_depth)

    cdef inline object _value(self, Plan plan):
        cdef int family = self._next_family()
        cdef PyObject* wanted = <PyObject*>plan
        if plan.kind == Kind.OPTIONAL and family != Family.NULL_TAG:
            wanted = <PyObject*>plan.item
        if family == Family.OBJECT_TAG:
            if (<Plan>wanted).kind in (Kind.RECORD, Kind.BUILT, Kind.ENUM, Kind.DECIMAL, Kind.ANY):
                return self._object(<Plan>wanted)
        return self._other(<Plan>wanted, family)

    cdef object _other(self, Plan plan, int family):
        """Reads the common kinds that are no objects."""
        cdef Kind kind = plan.kind
        cdef int64_t number
        if family == Family.STRING_TAG:
            if kind == Kind.STRING or kind == Kind.ANY:
                return take_string(self)
        elif family == Family.INT_TAG or family == Family.LONG_TAG:
            if kind == Kind.INT or kind == Kind.LONG:
                number = take_integer(self)
                return number if plan.low <= number <= plan.high else adopted(plan, number)
            if kind == Kind.ANY:
                number = take_integer(self)
                return number if family == Family.LONG_TAG else java_int(number)
        elif family == Family.DOUBLE_TAG:
            if kind == Kind.DOUBLE or kind == Kind.ANY:
                return take_double(self)
        elif family == Family.BOOLEAN_TAG:
            if kind == Kind.BOOLEAN or kind == Kind.ANY:
                self.position += 1
                return self.position[-1] == b"T"
        elif family == Family.NULL_TAG:
            if kind in (Kind.OPTIONAL, Kind.ANY, Kind.NULL_ONLY):
                self.position += 1
                return None
        elif family == Family.LIST_TAG:
            if kind == Kind.COLLECTION or kind == Kind.ANY:
                return self._collection(plan)
        elif family == Family.MAP_TAG:
            if kind == Kind.MAP or kind == Kind.ANY:
                return self._map(plan)
        if family == Family.INVALID_TAG or family == Family.DEFINITION_TAG:
            self.peek(plan)
            return self._value(plan)
        return self._unusual(plan, family)

    cdef inline int _next_family(self) noexcept:
        return self.families[self.position[0]] if self.position < self.end else Family.INVALID_TAG

    cdef inline object _word(self, Plan plan, Plan owner):
        """Reads a key of the map, or a name of the enum, whose plan is `owner`."""
        if self._next_family() == Family.STRING_TAG and (plan.kind == Kind.STRING or plan.kind == Kind.ANY):
            return take_word(self, owner)
        return self._value(plan)

    cdef object _unusual(self, Plan plan, int family):
        """Reads the rarer kinds, and values in another form than their plan's own."""
        cdef Plan chosen
        if family == Family.DATE_TAG and (plan.kind == Kind.DATE or plan.kind == Kind.ANY):
            return from_milliseconds(self.take_date(), plan.cls if plan.kind == Kind.DATE else Date)
        if family == Family.BINARY_TAG and (plan.kind == Kind.BINARY or plan.kind == Kind.ANY):
            return self.take_binary()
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
            self._budget().spend_on_copying(self.position - self.start - offset)
        if not isinstance(value, (list, set, dict)):  # Those have entered themselves, if they may be shared.
            self.replayed[index, plan] = value
        self.position, self.next_slot = resume_at, next_slot
        return value

    cdef object _budget(self):
        if self.budget is None:
            self.budget = Budget(self.end - self.start)
        return self.budget

    cdef object _collection(self, Plan plan):
        cdef Py_ssize_t index = open_slot(self, plan)
        cdef ListHead head
        cdef str type_name = self.take_list_head(&head)
        cls = list if plan.kind == Kind.ANY else plan.cls
        if plan.kind == Kind.ANY and type_name is not None:
            items, cls = typed_list(type_name)
        else:
            items = set() if cls is set or cls is frozenset else new_list(head.length)
        if type(items) is cls:
            share(self, index, plan, items, type_name)
        cdef Py_ssize_t count = self._items(plan, items, head.length)
        self.close_list(head)
        self.depth -= 1
        if plan.items is not None and count != len(plan.items):
            raise Mismatch(f"expected {plan.expected}, got {count} items")
        if type(items) is not cls:
            items = cls(items) if plan.decode is None else plan.decode(items)
            fill_slot(self, index, plan, items)
        return items

    cdef Py_ssize_t _items(self, Plan plan, object items, Py_ssize_t length) except -1:
        """Fills a list or set, and returns how many items came."""
        cdef PyObject* item_plan = <PyObject*>ANY if plan.item is None else <PyObject*>plan.item
        cdef dict hashes = None if isinstance(items, list) else {}
        cdef Py_ssize_t count = 0
        cdef bint done = False
        try:
            while count != length if length >= 0 else not take_end(self):
                if plan.items is not None:
                    item_plan = <PyObject*>ANY
                    if count < len(plan.items):
                        item_plan = PyTuple_GET_ITEM(plan.items, count)
                if hashes is None:
                    append(items, self._value(<Plan>item_plan))
                else:
                    member = self._key(self._value(<Plan>item_plan), items, <Plan>item_plan, hashes)
                    (<set>items).add(member)
                    if type(items) is not set:
                        items._order.append(member)  # It is a TypedSet.
                count += 1
            done = True
        finally:
            if not done:
                blame(in_item, count)
        return count

    cdef object _numbers(self, Plan plan):
        cdef const uint8_t* opening = self.position
        cdef Py_ssize_t index = open_slot(self, plan)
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
        fill_slot(self, index, plan, array)
        return array

    cdef object _map(self, Plan plan):
        cdef Py_ssize_t size, index = open_slot(self, plan)
        cdef str type_name = self.take_map_head()
        cdef PyObject* key_plan = <PyObject*>plan if plan.kind == Kind.ANY else <PyObject*>plan.key
        cdef PyObject* item_plan = <PyObject*>plan if plan.kind == Kind.ANY else <PyObject*>plan.item
        cdef dict hashes = None
        cdef bint in_entry = False
        if plan.kind == Kind.ANY:
            entries = {} if type_name is None else typed_map(type_name)
        else:
            entries = {} if plan.cls is dict else plan.cls()
        share(self, index, plan, entries, type_name)
        try:
            while not take_end(self):
                key = self._word(<Plan>key_plan, plan)
                in_entry = True
                if type(key) is str and type(entries) is dict:
                    # One search both stores the item and shows whether its key is new.
                    item = self._value(<Plan>item_plan)
                    size = PyDict_GET_SIZE(entries)
                    PyDict_SetDefault(entries, key, item)
                    if PyDict_GET_SIZE(entries) == size:
                        entries[self._key(key, entries, <Plan>key_plan, {})] = item
                else:
                    if hashes is None:
                        hashes = {}
                    key = self._key(key, entries, <Plan>key_plan, hashes)
                    entries[key] = self._value(<Plan>item_plan)
                in_entry = False
        finally:
            if in_entry:
                blame(in_item, key)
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
        cdef Py_ssize_t index = open_slot(self, plan)
        cdef PyObject* definition = take_object_head(self)
        cdef Binding binding = (<Definition>definition).latest
        if binding is None or binding.wanted is not plan or not binding.is_final:
            binding = binding_for(<Definition>definition, plan)
        cdef PyObject* target = <PyObject*>binding.target
        cdef Kind kind = (<Plan>target).kind
        if kind == Kind.RECORD:
            value = self._record(index, <Definition>definition, binding, <Plan>target)
        elif kind == Kind.BUILT:
            value = self._built(index, <Definition>definition, binding, <Plan>target)
        elif kind == Kind.ANY:
            value = self._undeclared(index, <Definition>definition, binding)
        else:
            value = self._spelt(<Field>binding.fields[0], <Plan>target)
            fill_slot(self, index, plan, value)
        self.depth -= 1
        return value if target == <PyObject*>plan or plan.kind == Kind.ANY else adopted(plan, value)

    cdef object _spelt(self, Field field, Plan plan):
        """Reads an enum or a BigDecimal, whose one field is a string."""
        if plan.kind == Kind.ENUM:
            text = self._word(field.plan, plan)
            value = plan.members.get(text)
        else:
            text = self._value(field.plan)
            value = plain_decimal(text, plan.cls)
        return plan.decode(text) if value is None else value

    cdef object _undeclared(self, Py_ssize_t index, Definition definition, Binding binding):
        value, fields = new_instance(Object), {}
        value.class_name, value.fields = definition.class_name, fields
        fill_slot(self, index, binding.wanted, value)
        self._fields(binding, None, NULL, <PyObject*>fields)
        return value

    cdef inline object _record(self, Py_ssize_t index, Definition definition, Binding binding, Plan plan):
        cdef PyObject* cls = <PyObject*>plan.cls
        cdef PyObject* wanted = <PyObject*>binding.wanted
        instance = new_instance(<object>cls)
        fill_slot(self, index, <Plan>wanted, instance)
        if binding.has_undeclared:
            undeclared = {}
            self._fields(binding, instance, NULL, <PyObject*>undeclared)
            if plan.keeps_undeclared:
                PyObject_GenericSetAttr(instance, UNDECLARED, Object(definition.class_name, undeclared))
        else:
            self._fields(binding, instance, NULL, NULL)
        if plan.check is not None:
            plan.check(instance)
        return instance

    cdef object _built(self, Py_ssize_t index, Definition definition, Binding binding, Plan plan):
        if plan.construct is not None and binding.fields == plan.fields:
            return self._constructed(index, binding)
        cdef dict values = {}, undeclared = {}
        instance = None
        if plan.allocate is not None:
            instance = plan.allocate(definition.class_name)
            fill_slot(self, index, binding.wanted, instance)
        self.converting += 1
        self._fields(binding, None, <PyObject*>values, <PyObject*>undeclared)
        self.converting -= 1
        instance = plan.build(values, undeclared, definition.class_name, instance)
        fill_slot(self, index, binding.wanted, instance)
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
        fill_slot(self, index, binding.wanted, instance)
        return instance

    cdef int _fields(self, Binding binding, object target, PyObject* values, PyObject* undeclared) except -1:
        """Puts the declared fields in the dict `values`, or else on `target`, and others in `undeclared`."""
        cdef PyObject* fields = <PyObject*>binding.fields
        cdef PyObject* field
        cdef PyObject* name = NULL
        cdef PyObject* plan
        cdef Py_ssize_t index
        try:
            for index in range(len(<tuple>fields)):
                field = PyTuple_GET_ITEM(<tuple>fields, index)
                name, plan = <PyObject*>(<Field>field).name, <PyObject*>(<Field>field).plan
                if (<Field>field).is_declared:
                    store(target, values, <str>name, self._value(<Plan>plan))
                else:
                    store(None, undeclared, <str>name, self._value(<Plan>plan))
            for index in range(len(binding.missing)):
                field = PyTuple_GET_ITEM(binding.missing, index)
                name = <PyObject*>(<Field>field).name
                value = (<Field>field).default()
                if value is not BY_CONSTRUCTOR:
                    store(target, values, <str>name, value)
            name = NULL
        finally:
            if name != NULL:
                blame(in_field, <str>name)
        return 0


cdef inline int store(object target, PyObject* values, str name, object value) except -1:
    if values == NULL:
        return PyObject_GenericSetAttr(target, name, value)
    (<dict>values)[name] = value
    return 0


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
    return fill_slot(self, index, plan, container)


cdef Definition next_definition(Reader self):
    cdef const uint8_t* opening = self.position
    definition = <Definition>take_object_head(self)
    self.position = opening
    return definition


cdef Binding binding_for(Definition definition, Plan plan):
    cdef Binding binding = definition.latest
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
