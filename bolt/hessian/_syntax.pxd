from bolt.hessian._input cimport Input


cdef object explained(Input stream, object error, str root, int max_depth)
