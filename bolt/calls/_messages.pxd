from bolt.calls._call cimport Operation
from bolt.calls._options cimport Options


cdef Operation message_operation(Options options, request, class_name, returns)
