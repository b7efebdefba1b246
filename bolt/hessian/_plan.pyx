"""The tables that steer the reader and the writer. `bolt.hessian._planner` fills them in."""

cimport cython

from sys import intern


@cython.final
cdef class Plan:
    """How the values of one annotation are written and read. Which attributes count depends on `kind`.

    Attributes:
        expected: What an error says was expected.
        root: Where the path in an error starts.
        cls: The class of decoded values; `accepts` has the classes that may be encoded.
        low, high: The range of an INT.
        code: The `struct` code of the NUMBERS that it writes.
        item, key: The plans of what an OPTIONAL, COLLECTION, MAP or CONVERTED holds; `items` has those of
            a tuple's positions.
        boxed: The object that stands for a narrow number in dialect 4, where Java has no target type.
        type_name: The Hessian type of a list or map.
        definition, fields: The Java class of a DECIMAL, ENUM, RECORD or BUILT, and how its fields are got.
        members: An ENUM's members by their Java names, or a CHOICE's plans by class name or wire family.
        names: An ENUM's Java names by their Python names.
        select: Gives the plan for a value that this one cannot write itself, or None.
        adopt: Takes a value that came in another form than this plan's own, or raises.
        encode, decode: Convert a value to and from what is on the wire.
        allocate, build: Make a BUILT object before and after its fields are read, or NUMBERS to fill.
        construct: Makes a BUILT object from its fields in their order, which is quicker than `build`.
        check: Runs on a RECORD once it is filled.
        recent, words: The class definitions, and the map keys or enum names, that were read for it lately.
    """

    def __init__(self, Kind kind, str expected, **attributes):
        self.kind = kind
        self.expected = expected
        self.root = "value"
        self.fields = self.recent = ()
        for name, value in attributes.items():
            setattr(self, name, value)


@cython.final
cdef class Field:
    """A field of an object. Its value is the attribute `name`, unless there is a `getter`.

    A `getter` of `...` gives the object itself, of which the field is one aspect.
    """

    def __init__(self, str name not None, Plan plan not None, *, getter=None, default=None, is_declared=True):
        # Attributes are found fastest by interned names. Those that a peer chose could stay for ever.
        self.name = intern(name) if is_declared else name
        self.plan = plan
        self.getter = getter
        self.default = default
        self.is_declared = is_declared


@cython.final
cdef class Definition:
    """A class definition, with its bytes in each dialect once they are known."""

    def __init__(self, str class_name not None, tuple field_names not None):
        self.class_name = class_name
        self.field_names = field_names
        self.is_throwable = "detailMessage" in field_names and "stackTrace" in field_names

    cdef void keep_bytes(self, bytes data, int dialect) noexcept:
        if dialect == 3:
            self.draft_bytes = data
        else:
            self.final_bytes = data


@cython.final
cdef class Binding:
    """How the objects of one definition are read where one plan is wanted."""

    def __init__(
        self, Plan target not None, tuple fields not None, tuple missing=(), bint has_undeclared=False
    ):
        self.target = target
        self.fields = fields
        self.missing = missing
        self.has_undeclared = has_undeclared


@cython.final
cdef class Planned:
    """A value that brings its own plan to a place that has none."""

    def __init__(self, value, Plan plan not None):
        self.value = value
        self.plan = plan
