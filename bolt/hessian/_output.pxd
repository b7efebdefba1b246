cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from bolt.hessian._identities cimport Identities
from bolt.hessian._numbers cimport LONGEST_NUMBER, int_form, tagged
from bolt.hessian._plan cimport Definition


@cython.no_gc
cdef class Output:
    cdef readonly int dialect
    cdef uint8_t* start
    cdef uint8_t* position
    cdef uint8_t* end
    cdef PyObject* stream
    cdef PyObject* latest_definition
    cdef Py_ssize_t reference_count, definition_count, type_count, latest_number
    cdef dict types
    cdef list splices
    cdef Identities identities

    cdef object finish(self)
    cdef int put_raw(self, const void* data, Py_ssize_t size) except -1
    cdef int put_null(self) except -1
    cdef int put_int(self, int32_t value) except -1
    cdef int put_double(self, double value) except -1
    cdef int put_date(self, int64_t milliseconds) except -1
    cdef int put_string(self, str text) except -1
    cdef int put_binary(self, const uint8_t* data, Py_ssize_t size, object owner) except -1
    cdef int put_numbers(self, const void* data, Py_ssize_t count, char code) except -1
    cdef int put_reference(self, object value, object role) except -1
    cdef int open_list(self, str type_name, Py_ssize_t length) except -1
    cdef int open_map(self, str type_name) except -1
    cdef int open_object(self, Definition definition) except -1
    cdef int put_end(self) except -1

    cdef int _put_binary_head(self, Py_ssize_t size, bint is_last) except -1
    cdef int _grow(self, Py_ssize_t size) except -1
    cdef int _put_type(self, str type_name) except -1
    cdef Py_ssize_t _number_of(self, Definition definition) except -1
    cdef int _put_definition(self, Definition definition) except -1


cdef inline int reserve(Output self, Py_ssize_t size) except -1:
    return self._grow(size) if self.end - self.position < size else 0


cdef inline int put_tagged(Output self, int tag, uint64_t bits, int size) except -1:
    reserve(self, LONGEST_NUMBER)
    self.position = tagged(self.position, tag, bits, size)
    return 0


cdef inline int put_object_head(Output self, Definition definition) except -1:
    if <PyObject*>definition != self.latest_definition:
        self.latest_number = self._number_of(definition)
        self.latest_definition = <PyObject*>definition
    self.reference_count += 1
    if self.dialect == 4 and self.latest_number < 16:
        return put_tagged(self, 0x60 + self.latest_number, 0, 0)
    put_tagged(self, 0x6f if self.dialect == 3 else 0x4f, 0, 0)
    self.position = int_form(self.position, self.latest_number)
    return 0
