cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t

from bolt.hessian._input cimport Input
from bolt.hessian._plan cimport Binding, Definition, Plan


cdef struct Slot:
    Py_ssize_t offset
    PyObject* plan  # NULL if the value must be read again from `offset`.
    PyObject* value  # NULL while an immutable value is being read.


@cython.final
cdef class ReadPrefix:
    cdef readonly bytes data
    cdef int dialect
    cdef list definitions, types
    cdef tuple offsets


@cython.final
@cython.no_gc
cdef class Reader(Input):
    cdef int depth, max_depth, replaying, converting
    cdef Slot* slots
    cdef Py_ssize_t next_slot, slot_count, slot_capacity
    cdef dict replayed
    cdef object budget
    cdef Slot first_slots[8]

    @staticmethod
    cdef Reader create(const uint8_t* data, Py_ssize_t size, int dialect, int max_depth)
    cdef ReadPrefix snapshot(self)
    cdef bint resume(self, ReadPrefix prefix) except -1
    cdef object read(self, Plan plan=*, str root=*)
    cdef object read_or_throwable(self, Plan plan=*, str root=*)
    cdef Definition open_object(self)
    cdef int finish(self) except -1
    cdef object explain(self, object error, str root)

    cdef object _value(self, Plan plan)
    cdef object _unusual(self, Plan plan, int family)
    cdef Plan _chosen(self, Plan plan, int family)
    cdef Py_ssize_t _open(self, Plan plan) except -1
    cdef int _fill(self, Py_ssize_t index, Plan plan, object value) except -1
    cdef object _reference(self, Plan plan)
    cdef object _replay(self, Py_ssize_t index, Plan plan)
    cdef object _budget(self)
    cdef object _collection(self, Plan plan)
    cdef object _numbers(self, Plan plan)
    cdef object _map(self, Plan plan)
    cdef object _key(self, object key, object container, Plan plan, dict hashes)
    cdef object _object(self, Plan plan)
    cdef object _record(self, Py_ssize_t index, Definition definition, Binding binding)
    cdef object _built(self, Py_ssize_t index, Definition definition, Binding binding)
    cdef object _constructed(self, Py_ssize_t index, Binding binding)
    cdef dict _fields(self, Binding binding, object target, dict undeclared)
