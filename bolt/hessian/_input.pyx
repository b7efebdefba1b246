"""Hessian's wire forms in both dialects, read through a bounds-checked cursor.

Each `take_` method expects the cursor at a tag of its family, as peek() reports it.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.unicode cimport PyUnicode_FromKindAndData
from libc.math cimport isinf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from bolt.hessian._plan cimport Definition, Plan
from bolt.hessian._text cimport PyUnicode_DATA, PyUnicode_New, ascii_string, is_ascii, take_characters

from bolt.java._mismatch import Mismatch, in_item


cdef enum:
    RECENT_DEFINITIONS = 16
    LARGEST_RECENT_DEFINITION = 4096


cdef bytes family_table(dict tags):
    table = bytearray(256)
    shared = {
        NULL_TAG: b"N",
        BOOLEAN_TAG: b"TF",
        INT_TAG: [*range(0x80, 0xd8), *b"I"],
        LONG_TAG: [*range(0xd8, 0x100), *range(0x38, 0x40), *b"L"],
        DOUBLE_TAG: b"D",
        STRING_TAG: [*range(0x20), *b"S"],
        BINARY_TAG: [*range(0x20, 0x30), *b"B"],
        LIST_TAG: b"V",
        MAP_TAG: b"M",
    }
    for family, members in (*shared.items(), *tags.items()):
        for tag in members:
            table[tag] = family
    return bytes(table)


cdef bytes DRAFT_FAMILIES = family_table({
    LONG_TAG: [0x77],
    DOUBLE_TAG: range(0x67, 0x6c),
    DATE_TAG: b"d",
    STRING_TAG: b"sxX",
    BINARY_TAG: b"b",
    LIST_TAG: b"v",
    OBJECT_TAG: b"o",
    REFERENCE_TAG: [0x4a, 0x4b, 0x52],
    DEFINITION_TAG: b"O",
})
cdef bytes FINAL_FAMILIES = family_table({
    LONG_TAG: [0x59],
    DOUBLE_TAG: range(0x5b, 0x60),
    DATE_TAG: [0x4a, 0x4b],
    STRING_TAG: [*range(0x30, 0x34), 0x52],
    BINARY_TAG: [*range(0x34, 0x38), 0x41],
    LIST_TAG: [*range(0x70, 0x80), 0x55, 0x57, 0x58],
    MAP_TAG: b"H",
    OBJECT_TAG: [*range(0x60, 0x70), 0x4f],
    REFERENCE_TAG: [0x51],
    DEFINITION_TAG: b"C",
})


cdef int truncated() except -1:
    raise Mismatch("the data ends before the value does")


cdef inline int need(Input self, Py_ssize_t size) except -1:
    return truncated() if self.end - self.position < size else 0


cdef inline int next_tag(Input self) except -1:
    need(self, 1)
    return self.position[0]


cdef inline uint64_t take_bits(Input self, int size) except? 0xffffffffffffffff:
    """Takes a tag and the big-endian number after it."""
    need(self, 1 + size)
    cdef const uint8_t* data = self.position + 1
    self.position = data + size
    if size == 8:
        return <uint64_t>four_bytes(data) << 32 | four_bytes(data + 4)
    if size == 4:
        return four_bytes(data)
    return data[0] << 8 | data[1] if size == 2 else data[0] if size == 1 else 0


cdef inline uint32_t four_bytes(const uint8_t* data) noexcept:
    return <uint32_t>data[0] << 24 | data[1] << 16 | data[2] << 8 | data[3]


cdef inline int64_t integer(Input self) except? -1:
    cdef int tag = self.position[0]
    if tag >= 0xf0:
        return (tag - 0xf8) * 0x100 + <int>take_bits(self, 1)
    if tag >= 0xd8:
        self.position += 1
        return tag - 0xe0
    if tag >= 0xd0:
        return (tag - 0xd4) * 0x10000 + <int>take_bits(self, 2)
    if tag >= 0xc0:
        return (tag - 0xc8) * 0x100 + <int>take_bits(self, 1)
    if tag >= 0x80:
        self.position += 1
        return tag - 0x90
    if tag < 0x40:
        return (tag - 0x3c) * 0x10000 + <int>take_bits(self, 2)
    return <int64_t>take_bits(self, 8) if tag == b"L" else <int32_t>take_bits(self, 4)


cdef inline double real(Input self) except? -1:
    cdef int form = self.position[0] - (0x67 if self.dialect == 3 else 0x5b)
    cdef uint64_t bits
    cdef uint32_t narrow_bits
    cdef double value
    cdef float narrow
    if form < 0:
        bits = take_bits(self, 8)
        memcpy(&value, &bits, 8)
        return value
    if form < 2:
        self.position += 1
        return form
    if form < 4:
        return <int8_t>take_bits(self, 1) if form == 2 else <int16_t>take_bits(self, 2)
    narrow_bits = take_bits(self, 4)
    if self.dialect == 4:
        return 0.001 * <int32_t>narrow_bits
    memcpy(&narrow, &narrow_bits, 4)
    return narrow


@cython.no_gc
cdef class Input:
    """One stream: a cursor, and the tables of class definitions and types."""

    cdef void attach(self, const uint8_t* data, Py_ssize_t size, int dialect) noexcept:
        self.start = self.position = self.tabled_until = data
        self.end = data + size
        self.dialect = dialect
        self.families = <const uint8_t*>PyBytes_AS_STRING(DRAFT_FAMILIES if dialect == 3 else FINAL_FAMILIES)

    cdef int peek(self, Plan plan) except -1:
        """Returns the family of the next value, having taken the class definitions before it."""
        cdef int family = self.families[next_tag(self)]
        while family == DEFINITION_TAG:
            self._take_definition(plan)
            family = self.families[next_tag(self)]
        if family == INVALID_TAG:
            raise Mismatch(
                f"the byte 0x{self.position[0]:02x} at offset {self.position - self.start} starts no value"
            )
        return family

    cdef bint take_end(self) except -1:
        """Takes the end of a list or map, if that is next."""
        if next_tag(self) != (0x7a if self.dialect == 3 else 0x5a):
            return False
        self.position += 1
        return True

    cdef int64_t take_integer(self) except? -1:
        return integer(self)

    cdef double take_double(self) except? -1:
        return real(self)

    cdef int64_t take_date(self) except? -1:
        if self.position[0] == 0x4b:
            return <int64_t><int32_t>take_bits(self, 4) * 60000
        return <int64_t>take_bits(self, 8)

    cdef Py_ssize_t _take_count(self) except -1:
        cdef int64_t count = integer(self) if self.families[next_tag(self)] == INT_TAG else -1
        if count < 0:
            raise Mismatch(f"expected a count or an index near offset {self.position - self.start}")
        return count

    cdef Py_ssize_t _take_chunk_head(self, Family family, bint* is_last) except -1:
        """Returns the length of a chunk of string or binary, at least that many bytes of which follow."""
        cdef int tag = next_tag(self)
        cdef Py_ssize_t length
        if self.families[tag] != family:
            raise Mismatch(f"expected a string or its next chunk at offset {self.position - self.start}")
        is_last[0] = tag < 0x38 or tag in b"SBX"
        if tag < 0x30:
            length = tag if tag < 0x20 else tag - 0x20
            self.position += 1
        else:
            length = (tag & 3) << 8 | take_bits(self, 1) if tag < 0x38 else take_bits(self, 2)
        need(self, length)
        return length

    cdef str take_string(self):
        cdef bint is_last
        cdef Py_ssize_t units = self._take_chunk_head(STRING_TAG, &is_last)
        if is_last and is_ascii(self.position, units):
            self.position += units
            return ascii_string(self.position - units, units)
        return self._take_text(units, is_last)

    cdef str _take_text(self, Py_ssize_t units, bint is_last):
        cdef const uint8_t* first = self.position
        cdef Py_ssize_t length = 0, size = units
        cdef bint done = is_last
        need(self, units)
        while is_ascii(self.position, size):
            self.position += size
            length += size
            if done:
                self.position = first
                text = PyUnicode_New(length, 127)
                join_chunks(self, STRING_TAG, <uint8_t*>PyUnicode_DATA(text), units, is_last)
                return text
            size = self._take_chunk_head(STRING_TAG, &done)
        self.position = first
        return decode_chunks(self, units, is_last)

    cdef bytes take_binary(self):
        cdef bint is_last, done
        cdef Py_ssize_t first_size = self._take_chunk_head(BINARY_TAG, &is_last)
        cdef Py_ssize_t total = first_size, size = first_size
        cdef const uint8_t* first = self.position
        done = is_last
        while not done:
            self.position += size
            size = self._take_chunk_head(BINARY_TAG, &done)
            total += size
        self.position = first
        cdef bytes data = PyBytes_FromStringAndSize(NULL, total)
        join_chunks(self, BINARY_TAG, <uint8_t*>PyBytes_AS_STRING(data), first_size, is_last)
        return data

    cdef int take_numbers(self, void* out, Py_ssize_t count, char code) except -1:
        """Fills a C array, whose type is named by its `struct` code, with values that it holds exactly."""
        cdef Py_ssize_t index
        cdef int family
        cdef double value
        cdef bint fits
        for index in range(count):
            family = self.families[next_tag(self)]
            if family == DOUBLE_TAG and code == b"d":
                (<double*>out)[index] = real(self)
                continue
            if family == INT_TAG and code == b"i":
                (<int32_t*>out)[index] = <int32_t>integer(self)
                continue
            if family == DOUBLE_TAG and code == b"f":
                value = real(self)
                (<float*>out)[index] = <float>value
                fits = isinf(value) or not isinf((<float*>out)[index])
            elif (family == INT_TAG or family == LONG_TAG) and code != b"?":
                fits = store_integer(out, index, code, integer(self))
            else:
                fits = family == BOOLEAN_TAG and code == b"?"
                if fits:
                    (<uint8_t*>out)[index] = self.position[0] == b"T"
                    self.position += 1
            if not fits:
                raise in_item(Mismatch("the item does not fit the array's dtype"), index)
        return 0

    cdef Py_ssize_t take_reference(self) except -1:
        cdef int tag = self.position[0]
        if tag == 0x51:
            self.position += 1
            return self._take_count()
        return take_bits(self, 1 if tag == 0x4a else 2 if tag == 0x4b else 4) & 0x7fffffff

    cdef str take_list_head(self, ListHead* head):
        """Returns the list's type, or None."""
        cdef int tag = self.position[0]
        cdef str type_name = None
        self.position += 1
        head.length = -1
        if self.dialect == 4:
            head.has_end = tag == 0x55 or tag == 0x57
            if tag <= 0x56 or 0x70 <= tag < 0x78:
                type_name = self._take_type()
            if not head.has_end:
                head.length = tag & 7 if tag >= 0x70 else self._take_count()
        elif tag == b"v":
            head.has_end = False
            type_name = self._known_type()
            head.length = self._take_count()
        else:
            head.has_end = True
            type_name = self._take_type()
            if next_tag(self) in b"nl":
                head.length = take_bits(self, 1 if self.position[0] == b"n" else 4)
        need(self, head.length)
        return type_name

    cdef int close_list(self, ListHead head) except -1:
        if head.has_end and head.length >= 0 and not self.take_end():
            raise Mismatch(f"a list has more than the {head.length} items that it declares")
        return 0

    cdef str take_map_head(self):
        """Returns the map's type, or None."""
        self.position += 1
        return self._take_type() if self.position[-1] == b"M" else None

    cdef str _take_type(self):
        cdef const uint8_t* entry = self.position
        cdef int tag = next_tag(self)
        if self.dialect == 4:
            if self.families[tag] != STRING_TAG:
                return self._known_type()
            type_name = self.take_string()
        elif tag == b"t":
            type_name = self._take_text(take_bits(self, 2), True)
        elif tag == 0x75:
            self.position += 1
            return self._known_type()
        else:
            return None
        if self._is_new(entry):
            if self.types is None:
                self.types = []
            self.types.append(type_name)
        return type_name

    cdef str _known_type(self):
        cdef Py_ssize_t number = self._take_count()
        if self.types is None or number >= len(self.types):
            raise Mismatch(f"the type {number} is not defined")
        return self.types[number]

    cdef Definition take_object_head(self):
        cdef int tag = self.position[0]
        self.position += 1
        cdef Py_ssize_t number = tag - 0x60 if self.dialect == 4 and tag >= 0x60 else self._take_count()
        if self.definitions is None or number >= len(self.definitions):
            raise Mismatch(f"the class {number} is not defined")
        return <Definition>self.definitions[number]

    cdef bint _is_new(self, const uint8_t* entry) except -1:
        """Whether the table entry that ends here is read for the first time; if so, it may be added."""
        if entry < self.tabled_until:
            return False
        self.tabled_until = self.position
        if self.shares_tables:
            self.shares_tables = False
            self.definitions = None if self.definitions is None else self.definitions[:]
            self.types = None if self.types is None else self.types[:]
        return True

    cdef int _take_definition(self, Plan plan) except -1:
        cdef const uint8_t* entry = self.position
        cdef Definition definition
        cdef bytes known
        # A peer sends the same bytes every time, so one comparison replaces parsing and matching the fields.
        for recent in plan.recent:
            definition = <Definition>recent
            known = definition.draft_bytes if self.dialect == 3 else definition.final_bytes
            if known is not None and len(known) <= self.end - entry:
                if memcmp(entry, PyBytes_AS_STRING(known), len(known)) == 0:
                    self.position += len(known)
                    break
        else:
            definition = self._parse_definition()
            if self.position - entry <= LARGEST_RECENT_DEFINITION:
                if self.dialect == 3:
                    definition.draft_bytes = entry[:self.position - entry]
                else:
                    definition.final_bytes = entry[:self.position - entry]
                plan.recent = (definition,) + plan.recent[:RECENT_DEFINITIONS - 1]
        if self._is_new(entry):
            if self.definitions is None:
                self.definitions = []
            self.definitions.append(definition)
        return 0

    cdef Definition _parse_definition(self):
        cdef dict names = {}
        cdef Py_ssize_t index
        self.position += 1
        class_name = self._take_text(self._take_count(), True) if self.dialect == 3 else self.take_string()
        for index in range(self._take_count()):
            name = self.take_string()
            # Java writes a field that a subclass hides under the same name, after the one that hides it.
            while name in names:
                name = f"{name}#{index}"
            names[name] = None
        # 3.x names an enum constant that has a body by its synthetic class, which even Java cannot read.
        base, _, suffix = class_name.rpartition("$")
        if base and suffix.isdigit() and list(names) == ["name"]:
            class_name = base
        return Definition(class_name, tuple(names))


cdef inline bint store_integer(void* out, Py_ssize_t index, char code, int64_t value) noexcept:
    if code == b"q":
        (<int64_t*>out)[index] = value
        return True
    if code == b"i":
        (<int32_t*>out)[index] = <int32_t>value
        return value == <int32_t>value
    if code == b"h":
        (<int16_t*>out)[index] = <int16_t>value
        return value == <int16_t>value
    if code == b"d":
        (<double*>out)[index] = value
        return -(1LL << 53) <= value <= 1LL << 53
    (<float*>out)[index] = value
    return -(1 << 24) <= value <= 1 << 24


cdef int join_chunks(Input self, Family family, uint8_t* out, Py_ssize_t size, bint is_last) except -1:
    while True:
        memcpy(out, self.position, size)
        self.position += size
        if is_last:
            return 0
        out += size
        size = self._take_chunk_head(family, &is_last)


cdef str decode_chunks(Input self, Py_ssize_t units, bint is_last):
    cdef Py_UCS4 short_text[256]
    cdef Py_UCS4* text = NULL
    cdef Py_UCS4* larger
    cdef Py_ssize_t length = 0, capacity = 0
    if is_last and units <= 256:
        self.position = take_characters(self.position, self.end, units, short_text, &length)
        return PyUnicode_FromKindAndData(4, short_text, length)
    try:
        while True:
            if length + units >= capacity:
                capacity = 2 * length + units + 1
                larger = <Py_UCS4*>PyMem_Realloc(text, capacity * sizeof(Py_UCS4))
                if larger == NULL:
                    raise MemoryError
                text = larger
            self.position = take_characters(self.position, self.end, units, text, &length)
            if is_last:
                return PyUnicode_FromKindAndData(4, text, length)
            units = self._take_chunk_head(STRING_TAG, &is_last)
    finally:
        PyMem_Free(text)
