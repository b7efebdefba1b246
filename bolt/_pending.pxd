cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint32_t

cdef enum:
    NOTICE_ID = 0  # Never given to a call: a reply that bears it is the drain notice.


cdef class Pending:
    cdef readonly int32_t id
    cdef public double deadline
    cdef Py_ssize_t rank  # Its place in Deadlines, counted from 1, or 0.

    cpdef expire(self)


@cython.final
cdef class Table:
    cdef list slots
    cdef uint32_t mask
    cdef public uint32_t last_id
    cdef readonly Py_ssize_t count

    cpdef int32_t next_id(self) except? -1
    cpdef add(self, Pending entry)
    cpdef Pending get(self, int32_t id)
    cpdef remove(self, Pending entry)
    cpdef list entries(self)
    cpdef trim(self)
    cdef grow(self)


@cython.final
cdef class Deadlines:
    cdef PyObject** heap
    cdef Py_ssize_t sorted, capacity
    cdef readonly Py_ssize_t count

    cpdef add(self, Pending entry)
    cpdef remove(self, Pending entry)
    cpdef Pending earliest(self)
    cdef inline void put(self, PyObject* entry, Py_ssize_t rank) noexcept
    cdef void settle(self, PyObject* entry, Py_ssize_t rank) noexcept
