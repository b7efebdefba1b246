"""Generated annotations and classes of every kind that bolt supports, each with a maker of its values.

All choices come from one `random.Random`, so a seed gives the same case again.
"""

import dataclasses
import enum
import ipaddress
import itertools
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from functools import partial
from pathlib import PurePosixPath
from types import new_class
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, TypeVar, Union
from uuid import UUID
from zoneinfo import ZoneInfo

import attrs
import msgspec
import numpy as np
import pydantic
from numpy.typing import NDArray
from typing_extensions import TypeAliasType, TypedDict

from bolt import java

T = TypeVar("T")
_numbers = itertools.count()
_MODEL_CONFIG = pydantic.ConfigDict(arbitrary_types_allowed=True)


class Case(NamedTuple):
    annotation: Any
    make: Callable[[], Any]
    is_key: bool = False
    """Its values can be a set's members or a map's keys."""


class Generator:
    """With `for_java`, it leaves out what only bolt reads, and what Java has no class for."""

    def __init__(self, random, *, for_java=False):
        self.random, self.for_java = random, for_java

    def case(self, depth=3):
        if not depth or self.random.random() < 0.15:
            return self.leaf()
        kinds = [self.collection, self.mapping, self.fixed_tuple, self.optional, self.union, self.typed_dict]
        kinds += [self.alias, self.dataclass, self.attrs, self.struct, self.model, self.generic, self.model]
        return self.random.choice(kinds)(lambda: self.case(depth - 1))

    def leaf(self):
        return self.random.choice([self.scalar] * 4 + [self.other_scalar, self.enum, self.array])()

    def key(self):
        return next(case for case in iter(self.leaf, None) if case.is_key)

    def integer(self, bits):
        edge = 1 << self.random.choice([min(bits, 5), bits]) - 1
        return self.random.choice([-edge, edge - 1, self.random.randrange(-edge, edge)])

    def text(self):
        return "".join(self.random.choices('ab1 "é蚂😀', k=self.random.choice([0, 1, 5, 40])))

    def moment(self, zone=None, step=1):
        since = timedelta(
            seconds=self.random.randrange(10**9), microseconds=self.random.randrange(0, 10**6, step)
        )
        return (datetime(1990, 1, 1) + since).replace(tzinfo=zone)

    def scalar(self):
        random = self.random
        return Case(
            *random.choice(
                [
                    (bool, lambda: random.random() < 0.5, True),
                    (int, lambda: self.integer(64), True),
                    (java.Int, lambda: self.integer(32), True),
                    (java.Short, lambda: self.integer(16), True),
                    (java.BigInteger, lambda: self.integer(200), True),
                    (NewType("Id", int), lambda: self.integer(64), True),
                    (float, lambda: random.choice([0.5, 1.0, random.uniform(-1e9, 1e9)]), True),
                    (java.Float, lambda: self.integer(16) / 8),
                    (str, self.text, True),
                    (java.Char, lambda: random.choice("a蚂"), True),
                    (bytes, lambda: random.randbytes(random.randrange(40)), True),
                    (Decimal, lambda: Decimal(self.integer(80)).scaleb(-2), True),
                    (UUID, lambda: UUID(int=random.getrandbits(128)), True),
                    (date, lambda: self.moment().date(), True),
                    (time, lambda: self.moment().time(), True),
                    (timedelta, lambda: self.moment() - self.moment(), True),
                    (
                        datetime,
                        lambda: self.moment(random.choice([None, timezone(timedelta(hours=8))])),
                        True,
                    ),
                    (java.ZonedDateTime, lambda: self.moment(ZoneInfo("Japan"))),
                    (java.Instant, lambda: self.moment(UTC), True),
                    (java.Date, lambda: self.moment(UTC, 1000), True),
                    (Literal["a", "b"], lambda: random.choice("ab"), True),
                ]
            )
        )

    def other_scalar(self):
        random = self.random
        return Case(
            *random.choice(
                [
                    (PurePosixPath, lambda: PurePosixPath("/a", self.text()), True),
                    (ipaddress.IPv6Address, lambda: ipaddress.IPv6Address(random.getrandbits(128)), True),
                    (complex, lambda: complex(random.random(), -random.random())),
                    (Fraction, lambda: Fraction(self.integer(70), 7), True),
                    (pydantic.HttpUrl, lambda: pydantic.HttpUrl(f"https://a.test/{self.integer(8)}")),
                    (pydantic.SecretStr, lambda: pydantic.SecretStr(self.text())),
                    (pydantic.AwareDatetime, lambda: self.moment(UTC)),
                    (Annotated[int, pydantic.Field(ge=0)], lambda: random.randrange(100), True),
                    (Annotated[str, msgspec.Meta(max_length=40)], self.text, True),
                ]
            )
        )

    def enum(self):
        if self.for_java:
            return self.scalar()  # Java would make a map of it, and take two members for one key.
        if self.random.random() < 0.3:
            flag = self.named(enum.Flag(self.name(), ["A", "B", "C"]))
            return Case(flag, lambda: flag(self.random.randrange(8)), True)
        cls = self.named(self.random.choice([enum.Enum, enum.IntEnum, enum.StrEnum])(self.name(), ["A", "B"]))
        return Case(cls, lambda: self.random.choice(list(cls)), True)

    def array(self):
        dtypes = [np.bool_, np.uint8, np.int16, np.int64, np.float32, np.float64]
        dtype = self.random.choice(dtypes + [np.uint64, np.float16, np.complex64] * (not self.for_java))

        def make():
            shape = [
                self.random.randrange(self.for_java, 4)
                for _ in range(self.random.randrange(self.for_java, 4))
            ]
            return np.random.default_rng(self.random.getrandbits(32)).integers(256, size=shape).astype(dtype)

        return Case(NDArray[dtype] if self.for_java or self.random.random() < 0.5 else np.ndarray, make)

    def several(self, case):
        return [case.make() for _ in range(self.random.randrange(4))]

    def collection(self, part):
        annotation, cls = self.random.choice(
            [
                (list, list),
                (Sequence, list),
                (deque, deque),
                (tuple, tuple),
                (set, set),
                (frozenset, frozenset),
            ]
        )
        item = self.key() if cls in (set, frozenset) else part()
        args = (item.annotation, ...) if cls is tuple else item.annotation
        return Case(annotation[args], lambda: cls(self.several(item)))

    def mapping(self, part):
        key, item = self.key(), part()
        annotation, cls = self.random.choice([(dict, dict), (Mapping, dict), (OrderedDict, OrderedDict)])
        if self.random.random() < 0.15:
            return Case(Counter[key.annotation], lambda: Counter(self.several(key)))
        if self.random.random() < 0.15:
            lists = defaultdict[key.annotation, list[item.annotation]]
            return Case(
                lists, lambda: defaultdict(list, {each: self.several(item) for each in self.several(key)})
            )
        return Case(
            annotation[key.annotation, item.annotation],
            lambda: cls((each, item.make()) for each in self.several(key)),
        )

    def fixed_tuple(self, part):
        first, second = part(), part()
        if self.random.random() < 0.5:
            return Case(tuple[first.annotation, second.annotation], lambda: (first.make(), second.make()))
        cls = NamedTuple(self.name(), [("first", first.annotation), ("second", second.annotation)])  # noqa: UP014
        return Case(cls, lambda: cls(first.make(), second.make()))

    def optional(self, part):
        case = part()
        return Case(Union[case.annotation, None], lambda: None if self.random.random() < 0.3 else case.make())  # noqa: UP007

    def union(self, part):
        members = [self.random.choice([Case(int, lambda: 7), Case(bool, lambda: True)]), self.dataclass(part)]
        members.append(
            self.collection(part)
            if self.for_java
            else self.random.choice([self.collection, self.model])(part)
        )
        annotation = Union[tuple(each.annotation for each in members)]  # noqa: UP007
        return Case(annotation, lambda: self.random.choice(members).make())

    def typed_dict(self, part):
        first, second = part(), part()
        cls = TypedDict(
            self.name(), {"first": first.annotation, "second one": NotRequired[second.annotation]}
        )
        return Case(
            cls,
            lambda: {"first": first.make()} | dict(zip(["second one"], self.several(second), strict=False)),
        )

    def alias(self, part):
        item, name = part(), self.name()
        globals()[name] = alias = TypeAliasType(name, tuple[item.annotation, list[name]])

        def make(depth=2):
            return item.make(), [make(depth - 1) for _ in range(self.random.randrange(depth + 1))]

        return Case(alias, make)

    def name(self):
        return f"Generated{next(_numbers)}"

    def named(self, cls):
        return java.named(f"generated.{cls.__name__}")(cls) if self.random.random() < 0.5 else cls

    def record(self, part, define):
        fields = {name: part() for name in self.random.sample(["id", "unit_price", "is_new", "e_tag"], 2)}
        cls = self.named(define(self.name(), {name: case.annotation for name, case in fields.items()}))
        return Case(cls, lambda: cls(**{name: case.make() for name, case in fields.items()}))

    def dataclass(self, part):
        options = {"slots": self.random.random() < 0.5, "frozen": self.random.random() < 0.5}
        return self.record(
            part, lambda name, fields: dataclasses.make_dataclass(name, fields.items(), **options)
        )

    def attrs(self, part):
        return self.record(
            part, lambda name, fields: attrs.define(type(name, (), {"__annotations__": fields}))
        )

    def struct(self, part):
        return self.record(part, lambda name, fields: msgspec.defstruct(name, list(fields.items())))

    def model(self, part):
        def define(name, fields):
            if self.random.random() < 0.3:
                namespace = {"__annotations__": fields, "__module__": __name__}
                return pydantic.dataclasses.dataclass(type(name, (), namespace), config=_MODEL_CONFIG)
            config = _MODEL_CONFIG | {"alias_generator": str.upper, "validate_by_name": True}
            config = self.random.choice([config, _MODEL_CONFIG])
            fields = {name: (annotation, ...) for name, annotation in fields.items()}
            return pydantic.create_model(
                name, __config__=config, __module__=__name__, limit=(int, 16), **fields
            )

        return self.record(part, define)

    def generic(self, part):
        item, is_model = part(), self.random.random() < 0.5
        namespace = {"__annotations__": {"data": T, "more": list[T]}, "__module__": __name__}
        bases = (pydantic.BaseModel, Generic[T]) if is_model else (Generic[T],)
        namespace |= {"model_config": _MODEL_CONFIG} if is_model else {}
        cls = new_class(self.name(), bases, exec_body=lambda body: body.update(namespace))
        cls = self.named(cls if is_model else dataclasses.dataclass(cls))
        annotation = cls[item.annotation]
        return Case(annotation, lambda: annotation(data=item.make(), more=self.several(item)))


def outline(value, marks_unset=True):
    """The value with the class of each part, in a form that == compares whole."""
    cls, inner = type(value), partial(outline, marks_unset=marks_unset)
    if isinstance(value, np.ndarray):
        return cls, value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        entries = {key: (type(key), inner(item)) for key, item in value.items()}
        return cls, entries, list(value) if cls is OrderedDict else None
    if isinstance(value, set | frozenset):
        return cls, {(type(each), each) for each in value}
    if isinstance(value, list | tuple | deque):
        return cls, list(map(inner, value))
    if names := field_names(value):
        chosen = getattr(value, "model_fields_set", None) if marks_unset else None
        return cls, {name: inner(getattr(value, name)) for name in names}, chosen
    return (cls, value, value.utcoffset()) if isinstance(value, datetime) else (cls, value)


def field_names(value):
    cls = type(value)
    if attrs.has(cls):
        return list(attrs.fields_dict(cls))
    marks = "__dataclass_fields__", "__struct_fields__", "__pydantic_fields__"
    return next((list(getattr(cls, mark)) for mark in marks if hasattr(cls, mark)), None)
