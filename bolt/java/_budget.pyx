"""Keeps reading linear.

A reference takes two bytes, but hashing, comparing or converting what it points at can take any time, and so
can keys whose hashes collide. That work is counted in steps before it is done, and a body may cause only so
many. A step is about one item hashed or one slot probed. No clock is read, so a body that passes once always
does.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t
from libc.string cimport memset

import sys

from bolt.java._declarations import new_cache
from bolt.java._mismatch import Mismatch, describe
from bolt.java._records import compared_fields
from bolt.java._throwable import StackFrame
from bolt.java._values import Key, Object


cdef extern from "Python.h":
    ctypedef struct PySetObject:
        Py_ssize_t mask


cdef enum:
    FREE_STEPS = 200000
    STEPS_A_BYTE = 64
    # Small bodies get more for each byte, since even a modest table of shared rows takes millions of steps.
    SMALL_BODY = 16384
    STEPS_A_SMALL_BYTE = 1024
    STEPS_A_CALL = 8  # Of a method that is written in Python, such as a dataclass's __hash__.
    STEPS_A_COPY = 2  # Of one item, which takes memory as well as time.
    STEPS_A_FRAME = 500  # Of a stack trace, each frame of which is written out.
    DEEPEST = 100
    EMPTY = -1  # No object has this hash.
    SET_NEIGHBOURS = 9

cdef tuple CONTAINERS = (list, tuple, set, frozenset)
cdef dict FIELDS = new_cache()


class NoKey(Exception):
    """The value cannot be hashed or compared safely."""


@cython.final
cdef class Budget:
    """The steps that are left for a body of `size` bytes."""

    def __cinit__(self, Py_ssize_t size):
        self.steps = FREE_STEPS + STEPS_A_BYTE * size + STEPS_A_SMALL_BYTE * min(size, <Py_ssize_t>SMALL_BODY)

    cdef int spend(self, int64_t steps) except -1:
        self.steps -= steps
        if self.steps < 0:
            raise Mismatch("shared references or colliding keys make the data far larger than its bytes")
        return 0

    cdef int spend_on_copy(self, object value, list path) except -1:
        """Pays for a converter that goes through a shared value once more. `path` has what it is inside."""
        if type(value) is StackFrame:
            return self.spend(STEPS_A_FRAME + len(str(value)))
        self.spend(STEPS_A_COPY + bulk(value))
        if isinstance(value, (list, tuple, set, frozenset, dict)) and len(path) < DEEPEST:
            self.spend(len(path) // 8)
            if not holds(path, value):
                path.append(value)
                for part in value.values() if isinstance(value, dict) else value:
                    if is_small(part):
                        self.spend(STEPS_A_COPY)
                    else:
                        self.spend_on_copy(part, path)
                path.pop()
        return 0

    cdef int _spend_on_key(self, object value, bint comparing, list path) except -1:
        """Pays for hashing a value, or for comparing it with one like it. `path` has what it is inside."""
        cdef int64_t size = 0 if type(value) is str and not comparing else bulk(value)
        # Comparing an int with a Decimal converts it, in quadratic time.
        self.spend(1 + (size * size if comparing and isinstance(value, int) else size))
        parts = parts_of(value, comparing)
        if parts is None:
            return 0
        if len(path) > DEEPEST or comparing and holds(path, value):
            raise NoKey
        if holds(path, value):
            return 0
        self.spend(len(path) // 8 + (0 if parts is value else STEPS_A_CALL))
        path.append(value)
        for part in parts:
            if is_small(part):
                self.spend(1)
            else:
                self._spend_on_key(part, comparing, path)
        path.pop()
        return 0

    cdef object _frozen(self, object value, int depth):
        """The value with its lists as tuples and its sets as frozensets."""
        if not isinstance(value, (list, set)) and type(value) is not tuple:
            return value
        if depth > DEEPEST:
            raise NoKey
        self.spend(STEPS_A_CALL + 2 * STEPS_A_COPY * len(value))
        if isinstance(value, set):
            self._spend_on_key(value, True, [])
            return frozenset(value)
        return tuple([item if is_small(item) else self._frozen(item, depth + 1) for item in value])


cdef inline bint holds(list path, object value) noexcept:
    for outer in path:
        if outer is value:
            return True
    return False


cdef inline bint is_small(object value) noexcept:
    cdef int overflow = 0
    if isinstance(value, int):
        PyLong_AsLongLongAndOverflow(value, &overflow)
        return not overflow
    return value is None or type(value) is float or type(value) is str and len(<str>value) < 32


cdef int64_t bulk(object value) except -1:
    """The steps for going once through the characters or digits of a value."""
    if isinstance(value, (str, bytes)):
        return len(value) >> 5
    if isinstance(value, int):
        return value.bit_length() >> 7
    if value is None or isinstance(value, (float, list, tuple, set, frozenset, dict)):
        return 0
    return value.nbytes >> 5 if type(value).__name__ == "ndarray" else sys.getsizeof(value) >> 7


cdef object parts_of(object value, bint comparing):
    """What hashing or comparing the value goes on to, or None."""
    if value is None or isinstance(value, (str, int, float, bytes)):
        return None
    if isinstance(value, tuple) or comparing and isinstance(value, CONTAINERS):
        return value
    if comparing and isinstance(value, dict):
        return value.items()
    if comparing and isinstance(value, Object):
        return value.class_name, *value.fields.items()
    names = FIELDS.get((type(value), comparing))
    if names is None:
        names = FIELDS[type(value), comparing] = compared_fields(type(value), comparing)
    return [getattr(value, name, None) for name in names] or None


@cython.final
cdef class Keys:
    """Admits the keys of one dict, or the members of one set.

    A peer can choose numbers whose hashes differ and yet all probe the same slots. To count those probes,
    the hashes are first put in a table of the container's size, which is searched as CPython searches.
    """

    def __cinit__(self, Budget budget not None):
        self.budget, self.hashes = budget, []

    def __dealloc__(self):
        PyMem_Free(self.table)

    cdef object admit(self, object key, object container, bint untyped):
        """Returns what to store for the key, so that it replaces no earlier one."""
        cdef Py_ssize_t rivals
        cdef int64_t before
        try:
            stored = self.budget._frozen(key, 0) if untyped else key
            self.budget._spend_on_key(stored, False, [])
            code = hash_of(stored)
            self._make_room(container)
            rivals = self._place(code, neighbours_in(container), False)
            if rivals:
                before = self.budget.steps
                self.budget._spend_on_key(stored, True, [])
                self.budget.spend((before - self.budget.steps) * rivals)
            if stored not in container:
                self._place(code, neighbours_in(container), True)
                self.hashes.append(code)
                return stored
            problem = "equals an earlier one"
        except NoKey:
            problem = "has no hash, or contains itself"
        if untyped:
            return Key(key)
        raise Mismatch(f"the key or member {describe(key)} {problem}")

    cdef int _make_room(self, object container) except -1:
        cdef size_t size = self.size, used = len(container)
        if isinstance(container, set):
            size = (<PySetObject*>container).mask + 1
        elif used >= 2 * size // 3:  # A dict is rebuilt when it is two thirds full, with room for thrice.
            size = 8
            while size < 3 * used:
                size *= 2
        while size < <size_t>len(self.hashes) + 2:  # Even if a class's own code has emptied the container.
            size *= 2
        if size == self.size:
            return 0
        PyMem_Free(self.table)
        self.table, self.size = <Py_hash_t*>PyMem_Malloc(size * sizeof(Py_hash_t)), size
        if self.table == NULL:
            self.size = 0
            raise MemoryError
        memset(self.table, EMPTY, size * sizeof(Py_hash_t))
        for code in self.hashes:
            self._place(code, neighbours_in(container), True)
        return 0

    cdef Py_ssize_t _place(self, Py_hash_t code, int neighbours, bint takes) except -1:
        """Finds the first free slot for a hash, and returns how many equal ones it passed."""
        cdef size_t mask = self.size - 1, perturb = <size_t>code, start = perturb & mask, index
        cdef Py_ssize_t probes = 0, rivals = 0
        while True:
            for index in range(start, start + 1 + (neighbours if start + neighbours <= mask else 0)):
                if self.table[index] == EMPTY:
                    self.table[index] = code if takes else EMPTY
                    self.budget.spend(probes)
                    return rivals
                rivals += self.table[index] == code
                probes += 1
            perturb >>= 5
            start = (5 * start + 1 + perturb) & mask


cdef inline int neighbours_in(object container) noexcept:
    """How many of the following slots a search tries before it jumps."""
    return SET_NEIGHBOURS if isinstance(container, set) else 0


cdef Py_hash_t hash_of(object value) except -1:
    try:
        return hash(value)
    except (TypeError, AttributeError):  # It is mutable, or still being read.
        raise NoKey from None
