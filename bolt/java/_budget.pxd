cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Budget:
    cdef int64_t steps

    cdef int spend(self, int64_t steps) except -1
    cdef int spend_on_copy(self, object value, list path) except -1
    cdef int _spend_on_key(self, object value, bint comparing, list path) except -1
    cdef object _frozen(self, object value, int depth)


@cython.final
cdef class Keys:
    cdef Budget budget
    cdef list hashes
    cdef Py_hash_t* table
    cdef size_t size

    cdef object admit(self, object key, object container, bint untyped)
    cdef int _make_room(self, object container) except -1
    cdef Py_ssize_t _place(self, Py_hash_t code, int neighbours, bint takes) except -1
