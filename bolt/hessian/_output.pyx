"""Hessian's wire forms in both dialects, written into a growing buffer."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from bolt._codec cimport Spliced
from bolt.hessian._identities cimport number_of, release
from bolt.hessian._numbers cimport LONGEST_NUMBER, double_form, int_form, long_form, tagged
from bolt.hessian._plan cimport Definition, bytes_of
from bolt.hessian._text cimport (
    CHUNK,
    OVERRUN,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_ASCII,
    count_chunk,
    put_characters,
    put_string_head,
)

from bolt.java._mismatch import Mismatch


cdef extern from "Python.h":
    PyObject* new_bytes "PyBytes_FromStringAndSize"(const char* data, Py_ssize_t size) except NULL
    int _PyBytes_Resize(PyObject** data, Py_ssize_t size) except -1
    void Py_SET_SIZE(PyObject* data, Py_ssize_t size)


cdef enum:
    FIRST_CAPACITY = 472  # About the largest bytes object that Python's small-object allocator serves.
    MOST_AFTER = 65536
    SPARE = 256
    SMALLEST_SPLICE = 512 * 1024
    SPLICED_CHUNK = 0xffff  # Java writes half as much, and reads any size. Fewer pieces go faster.


@cython.no_gc
cdef class Output:
    """One stream: its bytes and its three tables."""

    def __dealloc__(self):
        Py_XDECREF(self.stream)
        release(&self.identities)

    cdef object finish(self):
        """Returns the stream. Nothing may be written afterwards."""
        cdef Py_ssize_t size = self.position - self.start
        if self.stream == NULL:
            return b""
        if self.end - self.position > size + SPARE:
            _PyBytes_Resize(&self.stream, size)
        else:  # Giving back a little would cost a copy, or new pages for the next stream.
            Py_SET_SIZE(self.stream, size)
            self.position[0] = 0
        return <bytes>self.stream if self.splices is None else spliced(<bytes>self.stream, self.splices)

    cdef int _grow(self, Py_ssize_t size) except -1:
        # The stream grows inside the bytes object that finish() returns, which saves a copy.
        cdef Py_ssize_t used = self.position - self.start
        # A large value gets room for what follows it, which would otherwise have it copied.
        cdef Py_ssize_t wanted = used + size + min(size // 8, <Py_ssize_t>MOST_AFTER)
        cdef Py_ssize_t capacity = max(wanted, 2 * (self.end - self.start), FIRST_CAPACITY)
        if self.stream == NULL:
            self.stream = new_bytes(NULL, capacity)
        else:
            _PyBytes_Resize(&self.stream, capacity)
        self.start = <uint8_t*>PyBytes_AS_STRING(<object>self.stream)
        self.position = self.start + used
        self.end = self.start + capacity
        return 0

    cdef int put_raw(self, const void* data, Py_ssize_t size) except -1:
        reserve(self, size)
        memcpy(self.position, data, size)
        self.position += size
        return 0

    cdef int put_null(self) except -1:
        return put_tagged(self, b"N", 0, 0)

    cdef int put_int(self, int32_t value) except -1:
        reserve(self, LONGEST_NUMBER)
        self.position = int_form(self.position, value)
        return 0

    cdef int put_double(self, double value) except -1:
        reserve(self, LONGEST_NUMBER)
        self.position = double_form(self.position, value, self.dialect)
        return 0

    cdef int put_date(self, int64_t milliseconds) except -1:
        if self.dialect == 3:
            return put_tagged(self, b"d", milliseconds, 8)
        cdef int64_t minutes = milliseconds // 60000
        if minutes * 60000 == milliseconds and minutes == <int32_t>minutes:
            return put_tagged(self, 0x4b, minutes, 4)
        return put_tagged(self, 0x4a, milliseconds, 8)

    cdef int put_string(self, str text) except -1:
        cdef Py_ssize_t units, stop, start = 0, length = PyUnicode_GET_LENGTH(text)
        cdef bint is_ascii = PyUnicode_IS_ASCII(text)
        reserve(self, length + 3 * (length // CHUNK + 1))
        while True:
            if is_ascii:
                units = min(length - start, <Py_ssize_t>CHUNK)
                stop = start + units
            else:
                stop = count_chunk(text, start, &units)
                reserve(self, 3 + 3 * units + OVERRUN)
            if stop == length:
                self.position = put_string_head(self.position, units, self.dialect)
            else:
                self.position = tagged(self.position, 0x73 if self.dialect == 3 else 0x52, units, 2)
            if is_ascii:
                memcpy(self.position, <char*>PyUnicode_DATA(text) + start, units)
                self.position += units
            else:
                self.position = put_characters(self.position, text, start, stop)
            if stop == length:
                return 0
            start = stop

    cdef int put_binary(self, const uint8_t* data, Py_ssize_t size, object owner) except -1:
        """`owner` holds the data if that cannot change. The stream then refers to it, if it is large."""
        cdef Py_ssize_t start = 0, stop
        view = memoryview(owner) if size >= SMALLEST_SPLICE and owner is not None else None
        if view is None:
            reserve(self, size + 3 * (size // CHUNK) + LONGEST_NUMBER)
        elif self.splices is None:
            self.splices = []
        while True:
            stop = min(start + (CHUNK if view is None else <Py_ssize_t>SPLICED_CHUNK), size)
            self._put_binary_head(stop - start, stop == size)
            if view is None:
                self.put_raw(data + start, stop - start)
            else:
                self.splices.append((self.position - self.start, view[start:stop]))
            if stop == size:
                return 0
            start = stop

    cdef int _put_binary_head(self, Py_ssize_t size, bint is_last) except -1:
        if not is_last:
            return put_tagged(self, 0x62 if self.dialect == 3 else 0x41, size, 2)
        if size < 16:
            return put_tagged(self, 0x20 + size, 0, 0)
        if size < 1024 and self.dialect == 4:
            return put_tagged(self, 0x34 + (size >> 8), size, 1)
        return put_tagged(self, b"B", size, 2)

    cdef int put_numbers(self, const void* data, Py_ssize_t count, char code) except -1:
        """Writes the items of a C array, whose type is named by its `struct` code."""
        cdef Py_ssize_t index
        cdef int dialect = self.dialect
        reserve(self, count * (LONGEST_NUMBER if code in b"qd" or code == b"f" and dialect == 4 else 5))
        cdef uint8_t* out = self.position
        for index in range(count):
            if code == b"d":
                out = double_form(out, (<const double*>data)[index], dialect)
            elif code == b"q":
                out = long_form(out, (<const int64_t*>data)[index], dialect)
            elif code == b"i":
                out = int_form(out, (<const int32_t*>data)[index])
            elif code == b"f":
                if self.end - out < LONGEST_NUMBER + 5 * (count - index):  # NaN and -0.0 take the long form.
                    self.position = out
                    reserve(self, LONGEST_NUMBER * (count - index))
                    out = self.position
                out = double_form(out, (<const float*>data)[index], dialect)
            elif code == b"h":
                out = int_form(out, (<const int16_t*>data)[index])
            else:
                out = tagged(out, 0x54 if (<const uint8_t*>data)[index] else 0x46, 0, 0)
        self.position = out
        return 0

    cdef int put_reference(self, object value, object role) except -1:
        """Writes a reference and returns 1 if the value was written in this role before.

        Otherwise the list, map or object that is opened next must be this value.
        """
        cdef Py_ssize_t number = number_of(&self.identities, value, <PyObject*>role, self.reference_count)
        if number == self.reference_count:
            return 0
        if self.dialect == 4:
            put_tagged(self, 0x51, 0, 0)
            self.put_int(number)
        elif number < 0x100:
            put_tagged(self, 0x4a, number, 1)
        elif number < 0x10000:
            put_tagged(self, 0x4b, number, 2)
        else:
            put_tagged(self, 0x52, number, 4)
        return 1

    cdef int open_list(self, str type_name, Py_ssize_t length) except -1:
        """Returns 1 if the items must be followed by put_end()."""
        if length != <int32_t>length:
            raise Mismatch(f"Java cannot hold {length} items")
        self.reference_count += 1
        if self.dialect == 4:
            if type_name is None:
                put_tagged(self, 0x78 + length if length < 8 else 0x58, 0, 0)
            else:
                put_tagged(self, 0x70 + length if length < 8 else 0x56, 0, 0)
                self._put_type(type_name)
            return self.put_int(length) if length >= 8 else 0
        if type_name is not None and self.types is not None and type_name in self.types:
            put_tagged(self, b"v", 0, 0)
            self.put_int(self.types[type_name])
            return self.put_int(length)
        put_tagged(self, b"V", 0, 0)
        if type_name is not None:
            self._put_type(type_name)
        if length < 0x100:
            put_tagged(self, b"n", length, 1)
        else:
            put_tagged(self, b"l", length, 4)
        return 1

    cdef int open_map(self, str type_name) except -1:
        self.reference_count += 1
        put_tagged(self, 0x48 if type_name is None and self.dialect == 4 else 0x4d, 0, 0)
        return 0 if type_name is None else self._put_type(type_name)

    cdef int put_end(self) except -1:
        return put_tagged(self, 0x7a if self.dialect == 3 else 0x5a, 0, 0)

    cdef int _put_type(self, str type_name) except -1:
        if self.types is None:
            self.types = {}
        number = self.types.get(type_name)
        if number is not None:
            if self.dialect == 3:
                put_tagged(self, 0x75, 0, 0)
            return self.put_int(number)
        self.types[type_name] = self.type_count
        self.type_count += 1
        if self.dialect == 4:
            return self.put_string(type_name)
        put_tagged(self, b"t", name_length(type_name), 2)
        return put_name(self, type_name)

    cdef int open_object(self, Definition definition) except -1:
        """Writes an object's head, after its class definition if that is new. Its fields must follow."""
        return put_object_head(self, definition)

    cdef Py_ssize_t _number_of(self, Definition definition) except -1:
        cdef Py_ssize_t number = number_of(&self.identities, definition, NULL, self.definition_count)
        if number == self.definition_count:
            self.definition_count += 1
            self._put_definition(definition)
        return number

    cdef int _put_definition(self, Definition definition) except -1:
        cdef PyObject* known = bytes_of(definition, self.dialect)
        if known != NULL:
            return self.put_raw(PyBytes_AS_STRING(<bytes>known), PyBytes_GET_SIZE(<bytes>known))
        cdef Py_ssize_t offset = self.position - self.start
        if self.dialect == 3:
            put_tagged(self, b"O", 0, 0)
            self.put_int(name_length(definition.class_name))
            put_name(self, definition.class_name)
        else:
            put_tagged(self, b"C", 0, 0)
            self.put_string(definition.class_name)
        self.put_int(len(definition.field_names))
        for name in definition.field_names:
            if not isinstance(name, str):
                raise Mismatch(f"the name of a field must be a str, not {type(name).__name__}")
            if name in definition.unset:
                put_tagged(self, 0x73 if self.dialect == 3 else 0x52, 0, 2)
            self.put_string(<str>name)
        definition.keep_bytes(self.start[offset:self.position - self.start], self.dialect)
        return 0


cdef Py_ssize_t name_length(str name) except -1:
    cdef Py_ssize_t units
    if count_chunk(name, 0, &units) < len(name):
        raise Mismatch(f"a class name has {len(name)} characters")
    return units


cdef int put_name(Output self, str name) except -1:
    reserve(self, 6 * len(name) + OVERRUN)
    self.position = put_characters(self.position, name, 0, len(name))
    return 0


cdef Spliced spliced(bytes stream, list splices):
    cdef list pieces = []
    view, start = memoryview(stream), 0
    for offset, chunk in splices:
        pieces += view[start:offset], chunk
        start = offset
    if start < len(stream):
        pieces.append(view[start:])
    return Spliced(pieces)
