"""What a stream has held so far, which references point back at and other streams can start from."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.ref cimport Py_XDECREF
from libc.string cimport memcmp, memcpy

from bolt.hessian._input cimport Input
from bolt.hessian._plan cimport Plan

from bolt.java._mismatch import too_deep


cdef enum:
    SMALL_TABLE = 21  # As many slots as Python's small-object allocator serves.


@cython.final
cdef class ReadPrefix:
    """The start of a stream and its tables, after which streams with the same start can resume."""


@cython.no_gc
cdef class History(Input):
    """Has a slot for each list, map and object, in the order in which they were opened."""

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.slot_count):
            Py_XDECREF(self.slots[index].value)
        if self.slots != self.first_slots:
            PyMem_Free(self.slots)

    cdef ReadPrefix snapshot(self):
        """What has been read so far, which may stop between two fields of an object."""
        cdef ReadPrefix prefix = ReadPrefix.__new__(ReadPrefix)
        prefix.data = self.start[:self.position - self.start]
        prefix.dialect = self.dialect
        prefix.definitions, prefix.types = self.definitions, self.types
        prefix.offsets = tuple([self.slots[index].offset for index in range(self.next_slot)])
        self.shares_tables = True
        return prefix

    cdef bint resume(self, ReadPrefix prefix) except -1:
        """Skips the prefix and returns True if the stream, of which nothing is read yet, starts with it."""
        cdef Py_ssize_t size = len(prefix.data)
        if prefix.dialect != self.dialect or size > self.end - self.start:
            return False
        if memcmp(self.start, <const char*>prefix.data, size):
            return False
        for offset in prefix.offsets:
            add_slot(self, offset)
        self.next_slot = self.slot_count
        self.position = self.tabled_until = self.start + size
        self.definitions, self.types, self.shares_tables = prefix.definitions, prefix.types, True
        return True

    cdef int _grow_slots(self) except -1:
        cdef Py_ssize_t capacity = max(2 * self.slot_count, <Py_ssize_t>SMALL_TABLE)
        cdef bint is_first = self.slots == self.first_slots
        cdef Slot* slots = <Slot*>PyMem_Realloc(NULL if is_first else self.slots, capacity * sizeof(Slot))
        if slots == NULL:
            raise MemoryError
        if is_first:
            memcpy(slots, self.first_slots, sizeof(self.first_slots))
        self.slots, self.slot_capacity = slots, capacity
        return 0

    cdef int _refuse_depth(self) except -1:
        raise too_deep(self.max_depth)

    cdef int _fill_replayed(self, Py_ssize_t index, Plan plan, object value) except -1:
        self.replayed.setdefault((index, plan), value)
        return 0
