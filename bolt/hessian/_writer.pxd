cimport cython
from cpython.object cimport PyObject

from bolt._codec cimport Codec
from bolt.hessian._output cimport Output
from bolt.hessian._plan cimport Definition, Plan


@cython.final
cdef class WrittenPrefix:
    cdef readonly bytes data
    cdef int dialect
    cdef Py_ssize_t reference_count, definition_count, type_count


@cython.final
@cython.no_gc
cdef class Writer(Output):
    cdef int depth, max_depth
    cdef bint packs_arrays, has_packed
    cdef dict definitions
    cdef PyObject* unshared

    # Besides these, Output's open_object(), finish() and put_ methods are there for envelopes.
    @staticmethod
    cdef Writer create(int dialect, int max_depth)

    @staticmethod
    cdef Writer after(WrittenPrefix prefix, int max_depth)

    cdef WrittenPrefix snapshot(self)
    cdef object body_of(self, Codec codec, object value)
    cdef int write(self, object value, Plan plan=*, str root=*) except -1

    cdef inline int _value(self, object value, Plan plan) except -1
    cdef bint _scalar(self, object value, Plan plan) except -1
    cdef int _other(self, object value, Plan plan) except -1
    cdef int _untyped(self, object value) except -1
    cdef int _enum(self, object value, Plan plan) except -1
    cdef int _decimal(self, object value, Plan plan) except -1
    cdef int _unusual(self, object value, Plan plan) except -1
    cdef int _binary(self, object value, bint is_constant) except -1
    cdef inline int _refers(self, object value, object role) except -1
    cdef int _collection(self, object value, Plan plan, str type_name) except -1
    cdef int _numbers(self, object value, Plan plan) except -1
    cdef int _rows(self, Py_buffer* view, int level, const char* data, list types, char code) except -1
    cdef int _map(self, object value, Plan plan, str type_name) except -1
    cdef int _record(self, object value, Plan plan) except -1
    cdef int _model(self, object value, Plan plan) except -1
    cdef int _object(self, object class_name, dict fields, object unset) except -1
