cimport cython
from libc.stdint cimport int64_t, uint8_t

from bolt.hessian._plan cimport Definition, Plan


cpdef enum Family:
    INVALID_TAG
    NULL_TAG
    BOOLEAN_TAG
    INT_TAG
    LONG_TAG
    DOUBLE_TAG
    DATE_TAG
    STRING_TAG
    BINARY_TAG
    LIST_TAG
    MAP_TAG
    OBJECT_TAG
    REFERENCE_TAG
    DEFINITION_TAG


cdef struct ListHead:
    Py_ssize_t length  # -1 if unknown
    bint has_end


@cython.no_gc
cdef class Input:
    cdef readonly int dialect
    cdef const uint8_t* start
    cdef const uint8_t* position
    cdef const uint8_t* end
    cdef const uint8_t* families
    cdef list definitions, types
    cdef bint shares_tables
    cdef const uint8_t* tabled_until

    cdef void attach(self, const uint8_t* data, Py_ssize_t size, int dialect) noexcept
    cdef int peek(self, Plan plan) except -1
    cdef bint take_end(self) except -1
    cdef int64_t take_integer(self) except? -1
    cdef double take_double(self) except? -1
    cdef int64_t take_date(self) except? -1
    cdef str take_string(self)
    cdef bytes take_binary(self)
    cdef int take_numbers(self, void* out, Py_ssize_t count, char code) except -1
    cdef Py_ssize_t take_reference(self) except -1
    cdef str take_list_head(self, ListHead* head)
    cdef int close_list(self, ListHead head) except -1
    cdef str take_map_head(self)
    cdef Definition take_object_head(self)

    cdef Py_ssize_t _take_count(self) except -1
    cdef Py_ssize_t _take_chunk_head(self, Family family, bint* is_last) except -1
    cdef str _take_text(self, Py_ssize_t units, bint is_last)
    cdef str _take_type(self)
    cdef str _known_type(self)
    cdef int _take_definition(self, Plan plan) except -1
    cdef Definition _parse_definition(self)
    cdef bint _is_new(self, const uint8_t* entry) except -1
