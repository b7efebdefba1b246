# The request table, and the deadlines of what is in it.

cdef enum:
    FEWEST_SLOTS = 8
    NOTICE_ID = 0  # Never given to a call: a reply that bears it is the drain notice.


cdef class Pending(Job):
    """Something that waits for a reply until a deadline."""

    cdef readonly int32_t id
    cdef public double deadline
    cdef Py_ssize_t rank  # Its place in Deadlines, counted from 1, or 0.

    cpdef expire(self):
        raise NotImplementedError


@cython.final
cdef class Table:
    """Gives out request ids and finds the entry that a reply belongs to.

    An entry lives in slot `id & mask`. Ids whose slot is taken are skipped, so a look-up never probes,
    and an id that is still in use is not given out again when the counter wraps.
    """

    cdef list slots
    cdef uint32_t mask
    cdef public uint32_t last_id
    cdef readonly Py_ssize_t count

    def __cinit__(self):
        self.slots = [None] * FEWEST_SLOTS
        self.mask = FEWEST_SLOTS - 1

    cpdef int32_t next_id(self) except? -1:
        self.last_id += 1
        while self.last_id == NOTICE_ID or self.slots[self.last_id & self.mask] is not None:
            self.last_id += 1
        return <int32_t>self.last_id

    cpdef int add(self, Pending entry) except -1:
        if 2 * self.count > self.mask:
            self.grow()
        entry.id = self.next_id()
        exchange(self.slots, <uint32_t>entry.id & self.mask, entry)
        self.count += 1

    cpdef Pending get(self, int32_t id):
        cdef Pending entry = <Pending>self.slots[<uint32_t>id & self.mask]
        return entry if entry is not None and entry.id == id else None

    cpdef int remove(self, Pending entry) except -1:
        if self.get(entry.id) is entry:
            self.count -= 1
            exchange(self.slots, <uint32_t>entry.id & self.mask, None)

    cpdef list entries(self):
        return [entry for entry in self.slots.copy() if entry is not None]

    cpdef trim(self):
        if self.count == 0:
            self.mask = FEWEST_SLOTS - 1
            del self.slots[FEWEST_SLOTS:]

    cdef int grow(self) except -1:
        # In place, because allocating a list could start the garbage collector.
        cdef uint32_t slot, half = self.mask + 1
        for slot in range(half):
            entry = self.slots[slot]
            if entry is not None and <uint32_t>(<Pending>entry).id & half:
                self.slots.append(entry)
                self.slots[slot] = None
            else:
                self.slots.append(None)
        self.mask = 2 * half - 1


cdef inline double deadline_of(PyObject* entry) noexcept:
    return (<Pending>entry).deadline


@cython.final
cdef class Deadlines:
    """A binary heap whose entries know their place, so that one which ends early leaves at once.

    Most end before anyone asks for the earliest, so new ones wait unsorted behind the first `sorted`.
    """

    cdef PyObject** heap
    cdef Py_ssize_t sorted, capacity
    cdef readonly Py_ssize_t count

    def __dealloc__(self):
        for rank in range(1, self.count + 1):
            Py_DECREF(<object>self.heap[rank])
        PyMem_Free(self.heap)

    cpdef int add(self, Pending entry) except -1:
        """Adds the entry, or moves it after its deadline has changed."""
        cdef void* larger
        if entry.rank == 0:
            if self.count + 1 >= self.capacity:
                larger = PyMem_Realloc(self.heap, 2 * (self.count + 8) * sizeof(PyObject*))
                if larger == NULL:
                    raise MemoryError
                self.heap, self.capacity = <PyObject**>larger, 2 * (self.count + 8)
            Py_INCREF(entry)
            self.count += 1
            self.put(<PyObject*>entry, self.count)
        elif entry.rank <= self.sorted:
            self.sift(<PyObject*>entry, entry.rank)

    cpdef int remove(self, Pending entry) except -1:
        cdef Py_ssize_t hole = entry.rank
        if not 0 < hole <= self.count or self.heap[hole] != <PyObject*>entry:
            return 0
        if hole <= self.sorted:
            self.sorted -= 1
            if hole <= self.sorted:
                self.sift(self.heap[self.sorted + 1], hole)
            hole = self.sorted + 1
        if hole < self.count:
            self.put(self.heap[self.count], hole)
        self.count -= 1
        entry.rank = 0
        Py_DECREF(entry)

    cpdef Pending earliest(self):
        while self.sorted < self.count:
            self.sorted += 1
            self.sift(self.heap[self.sorted], self.sorted)
        return <Pending>self.heap[1] if self.count else None

    cdef inline void put(self, PyObject* entry, Py_ssize_t rank) noexcept:
        self.heap[rank] = entry
        (<Pending>entry).rank = rank

    cdef void sift(self, PyObject* entry, Py_ssize_t rank) noexcept:
        """Moves the hole at `rank` up or down to where `entry` belongs, and fills it."""
        cdef double deadline = deadline_of(entry)
        cdef Py_ssize_t other
        while True:
            other = rank >> 1
            if other == 0 or deadline_of(self.heap[other]) <= deadline:
                other = 2 * rank
                if other < self.sorted and deadline_of(self.heap[other + 1]) < deadline_of(self.heap[other]):
                    other += 1
                if other > self.sorted or deadline <= deadline_of(self.heap[other]):
                    break
            self.put(self.heap[other], rank)
            rank = other
        self.put(entry, rank)
