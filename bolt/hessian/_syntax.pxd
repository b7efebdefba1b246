from bolt.hessian._input cimport Input
from bolt.hessian._plan cimport Plan


cdef object explained(Input stream, object error, str root, int max_depth)
cdef int skip(Input stream, Plan plan, Py_ssize_t* opened, int depth) except -1
