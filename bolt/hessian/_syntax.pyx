"""Tells whether bytes are well formed in a dialect. It makes no object, so no user's code runs."""

from bolt.hessian._input cimport Family, Input, ListHead
from bolt.hessian._plan cimport Kind, Plan

from bolt.java._mismatch import Mismatch


cdef bint fits_dialect(Input stream, int dialect, int max_depth) except -1:
    cdef Input trial = Input.__new__(Input)
    cdef Plan plan = Plan(Kind.ANY, "Any")
    cdef Py_ssize_t opened = 0
    trial.attach(stream.start, stream.end - stream.start, dialect)
    try:
        while trial.position < trial.end:
            skip(trial, plan, &opened, max_depth)
    except Mismatch:
        return False
    return True


cdef int skip(Input stream, Plan plan, Py_ssize_t* opened, int depth) except -1:
    cdef int family = stream.peek(plan)
    if family == Family.NULL_TAG or family == Family.BOOLEAN_TAG:
        stream.position += 1
    elif family == Family.INT_TAG or family == Family.LONG_TAG:
        stream.take_integer()
    elif family == Family.DOUBLE_TAG:
        stream.take_double()
    elif family == Family.DATE_TAG:
        stream.take_date()
    elif family == Family.STRING_TAG:
        stream.take_string()
    elif family == Family.BINARY_TAG:
        stream.take_binary()
    elif family != Family.REFERENCE_TAG:
        skip_container(stream, family, plan, opened, depth)
    elif stream.take_reference() >= opened[0]:
        raise Mismatch("a reference points at nothing")
    return 0


cdef int skip_container(Input stream, int family, Plan plan, Py_ssize_t* opened, int depth) except -1:
    cdef ListHead head = ListHead(-1, False)
    cdef Py_ssize_t count = 0
    if depth <= 0:
        raise Mismatch("the value is nested too deep")
    opened[0] += 1
    if family == Family.LIST_TAG:
        stream.take_list_head(&head)
    elif family == Family.MAP_TAG:
        stream.take_map_head()
    else:
        head.length = len(stream.take_object_head().field_names)
    while count != head.length if head.length >= 0 else not stream.take_end():
        skip(stream, plan, opened, depth - 1)
        count += 1
    return stream.close_list(head)
