"""The numbers that a stream has given to values, which are told apart by identity."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Realloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport uint32_t, uint64_t

cdef enum:
    FEW = 16  # So many are searched in order.
    MOST = 1 << 30
    PLACES_AN_ENTRY = 4


cdef Py_ssize_t number_of(Identities* table, object value, PyObject* role, Py_ssize_t unused) except -1:
    """The number of the value in this role. If it has none yet, it is given `unused`."""
    cdef Entry* entry
    cdef uint32_t* place
    if table.count == table.capacity:
        grow(table)
    if table.places == NULL:
        for entry in table.entries[:table.count]:
            if entry.value == <PyObject*>value and entry.role == role:
                return entry.number
    else:
        place = find(table, <PyObject*>value, role)
        if place[0]:
            return table.entries[place[0] - 1].number
        place[0] = table.count + 1
    # The table owns the value, or a later one could take its address and pass for it.
    Py_INCREF(value)
    table.entries[table.count] = Entry(<PyObject*>value, role, unused)
    table.count += 1
    return unused


cdef void release(Identities* table) noexcept:
    cdef Py_ssize_t index
    if table.entries != NULL:
        for index in range(table.count):
            Py_XDECREF(table.entries[index].value)
        PyMem_Free(table.entries)
        PyMem_Free(table.places)


cdef inline uint32_t* find(Identities* table, PyObject* value, PyObject* role) noexcept:
    cdef size_t index = (<uint64_t><size_t>value * 0x9e3779b97f4a7c15ULL) >> 32
    cdef size_t mask = PLACES_AN_ENTRY * table.capacity - 1
    cdef Entry* entry
    while table.places[index & mask]:
        entry = &table.entries[table.places[index & mask] - 1]
        if entry.value == value and entry.role == role:
            break
        index += 1
    return &table.places[index & mask]


cdef int grow(Identities* table) except -1:
    cdef Py_ssize_t index, capacity = 4 * table.capacity if table.capacity else FEW
    cdef void* memory = PyMem_Realloc(table.entries, capacity * sizeof(Entry)) if capacity <= MOST else NULL
    if memory == NULL:
        raise MemoryError
    table.entries = <Entry*>memory
    if capacity > FEW:
        memory = PyMem_Calloc(PLACES_AN_ENTRY * capacity, sizeof(uint32_t))
        if memory == NULL:
            raise MemoryError
        PyMem_Free(table.places)
        table.places = <uint32_t*>memory
    table.capacity = capacity
    for index in range(table.count):
        find(table, table.entries[index].value, table.entries[index].role)[0] = index + 1
    return 0
