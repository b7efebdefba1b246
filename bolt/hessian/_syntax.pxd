from bolt.hessian._input cimport Input


cdef bint fits_dialect(Input stream, int dialect, int max_depth) except -1
