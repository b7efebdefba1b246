"""Makes the memory for large bodies cheaper to get."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc


cdef extern from "<sys/mman.h>" nogil:
    """
    #ifndef MADV_HUGEPAGE
    #define MADV_HUGEPAGE MADV_NORMAL
    #endif
    """
    int madvise(void* start, size_t size, int advice)
    int MADV_HUGEPAGE

cdef enum:
    HUGE_PAGE = 2 * 1024 * 1024
    LARGEST_HINT = 16 * 1024 * 1024


cdef inline void keep_heap_for(Py_ssize_t body_size) noexcept:
    """Lets a stream of large bodies reuse memory, which is several times as fast as getting new pages.

    glibc returns free memory to the system once it exceeds twice the largest block that has been freed.
    So this frees a larger one, which costs nothing as it is never touched.
    """
    PyMem_RawFree(PyMem_RawMalloc(min(8 * body_size, <Py_ssize_t>LARGEST_HINT)))


cdef inline bytes blank_bytes(Py_ssize_t size):
    """For the caller to fill. One too large for the kept heap takes new pages, which had better be huge."""
    cdef bytes blank = PyBytes_FromStringAndSize(NULL, size)
    cdef char* start = PyBytes_AS_STRING(blank)
    cdef size_t skipped = -<size_t>start % HUGE_PAGE
    if size >= LARGEST_HINT:
        madvise(start + skipped, (size - skipped) // HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE)
    return blank
