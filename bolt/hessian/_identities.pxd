from cpython.object cimport PyObject
from libc.stdint cimport uint32_t


cdef struct Entry:
    PyObject* value
    PyObject* role
    Py_ssize_t number


cdef struct Identities:  # Empty when it is all zeros.
    Entry* entries
    uint32_t* places  # A hash table of positions in `entries`, counted from 1; NULL while there are few.
    Py_ssize_t count, capacity


cdef Py_ssize_t number_of(Identities* table, object value, PyObject* role, Py_ssize_t unused) except -1
cdef void release(Identities* table) noexcept
