cimport cython

from bolt._driver cimport Driver
from bolt.dispatch._request cimport Request


@cython.final
cdef class TaskPool:
    cdef Driver driver
    cdef object ready
    cdef list idle, unvetted
    cdef set runners
    cdef bint closed

    cdef run(self, Request request)
