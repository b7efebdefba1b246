cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t

from bolt.hessian._plan cimport Definition


cdef struct Entry:
    PyObject* value
    PyObject* role
    Py_ssize_t number


@cython.no_gc
cdef class Output:
    cdef readonly int dialect
    cdef uint8_t* start
    cdef uint8_t* position
    cdef uint8_t* end
    cdef PyObject* stream
    cdef PyObject* unshared
    cdef Py_ssize_t reference_count, definition_count, type_count
    cdef dict types
    cdef Entry* entries
    cdef Py_ssize_t entry_count, entry_mask

    cdef bytes finish(self)
    cdef int put_raw(self, const void* data, Py_ssize_t size) except -1
    cdef int put_null(self) except -1
    cdef int put_boolean(self, bint value) except -1
    cdef int put_int(self, int32_t value) except -1
    cdef int put_long(self, int64_t value) except -1
    cdef int put_double(self, double value) except -1
    cdef int put_date(self, int64_t milliseconds) except -1
    cdef int put_string(self, str text) except -1
    cdef int put_binary(self, const uint8_t* data, Py_ssize_t size) except -1
    cdef int put_numbers(self, const void* data, Py_ssize_t count, char code) except -1
    cdef int put_reference(self, object value, object role) except -1
    cdef int open_list(self, str type_name, Py_ssize_t length) except -1
    cdef int open_map(self, str type_name) except -1
    cdef int open_object(self, Definition definition) except -1
    cdef int put_end(self) except -1

    cdef int _grow(self, Py_ssize_t size) except -1
    cdef int _put_type(self, str type_name) except -1
    cdef int _put_definition(self, Definition definition) except -1
    cdef int _grow_entries(self) except -1
