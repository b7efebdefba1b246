from bolt.calls._call cimport Call, Operation, Origin
from bolt.calls._options cimport Options


cdef class Caller:
    cdef readonly Origin _origin
    cdef readonly Options _options

    cdef Call new_call(self, Operation operation, request, bint oneway)
    cdef Call new_message(self, request, class_name, returns, bint oneway, timeout, headers)
    cdef perform(self, Call call)
    cdef future_of(self, Call call)
