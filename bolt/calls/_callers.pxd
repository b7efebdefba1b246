from bolt.calls._call cimport Call, Operation, Target
from bolt.calls._options cimport Options


cdef class Origin:
    cdef public Target target
    cdef public object completions


cdef class Caller:
    cdef readonly Origin _origin
    cdef readonly Options _options

    cdef Call new_call(self, Operation operation, request, bint oneway, timeout, headers)
    cdef Call new_message(self, request, class_name, returns, bint oneway, timeout, headers)
    cdef perform(self, Operation operation, request, bint oneway)
    cdef future_of(self, Call call)


cdef class AsyncCaller(Caller):
    cdef launch(self, Call call)
    cdef Target target_for(self, Call call)


cdef class BlockingCaller(Caller):
    cdef run(self, Call call)
    cdef Target target_for(self, Call call)
