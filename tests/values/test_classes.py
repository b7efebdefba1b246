"""Annotated classes, through every serializer that honours annotations."""

from __future__ import annotations

import re
from dataclasses import InitVar, dataclass, field, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, NewType, TypeVar

import attrs
import msgspec
import pydantic
import pytest

from bolt import java
from bolt.errors import SerializationError
from bolt.hessian import dumps, loads
from tests.peers.demo import Item, Order, Status, sample_order

T = TypeVar("T")
UserId = NewType("UserId", int)


@java.named("zoo.Animal")
@dataclass
class Animal:
    pet_name: str
    legs: java.Int = 4
    kingdom: ClassVar[str] = "animals"


@java.named("zoo.Dog", rename={"chip_id": "chipID"})
@dataclass
class Dog(Animal):
    chip_id: int | None = None
    tricks: list[str] = field(default_factory=list)


@java.named("zoo.Plant", fields="exact")
@dataclass(frozen=True, slots=True)
class Plant:
    latin_name: str


@dataclass
class Page(Generic[T]):
    rows: list[T]
    first: T | None = None


@dataclass
class PlantPage(Page[Plant]):
    number: int = 0


@dataclass(eq=False)
class Node:
    name: str
    links: list[Node]


@dataclass
class Checked:
    size: int
    area: int = field(init=False)

    def __post_init__(self):
        if self.size < 0:
            raise ValueError("negative size")
        self.area = self.size**2


@dataclass
class Salted:
    digest: str
    salt: InitVar[str]

    def __post_init__(self, salt):
        self.digest += salt


class Point(NamedTuple):
    x: int
    y: float


@java.named("models.Pydantic")
class Pydantic(pydantic.BaseModel):
    unit_count: java.Int = pydantic.Field(gt=0)
    seen_at: java.Date | None = None
    sizes: java.Array[java.Short] = pydantic.Field(default_factory=list, alias="SIZES")
    parent: Pydantic | None = None


class PydanticPage(pydantic.BaseModel, Generic[T]):
    rows: list[T]


@java.named("models.Attrs")
@attrs.frozen(cache_hash=True)
class Attrs:
    unit_count: java.Int = attrs.field(validator=attrs.validators.gt(0))
    _sizes: tuple[int, ...] = attrs.Factory(tuple)
    double: int = attrs.Factory(lambda self: 2 * self.unit_count, takes_self=True)


@java.named("models.Struct")
class Struct(msgspec.Struct):
    unit_count: java.Int
    sizes: list[int] = msgspec.field(default_factory=list)

    def __post_init__(self):
        if self.unit_count <= 0:
            raise ValueError("unit_count must be > 0")


class Ratio(Fraction):
    pass


class Folder(PurePosixPath):
    pass


java.register(Folder, str, encode=str, decode=Folder)
java.register(
    Ratio,
    "maths.Fraction",
    encode=lambda value: {"top": value.numerator, "bottom": value.denominator},
    decode=lambda fields: Ratio(fields["top"], fields["bottom"]),
)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Order, sample_order(10)),
        (Animal, Dog("Rex", 3, 7, ["sit"])),
        (list[Animal | Plant | None], [Plant("rosa"), None, Animal("Tom"), Dog("Rex")]),
        (Page[Animal], Page([Dog("Rex")], Animal("Tom"))),
        (Page[Page[Decimal]], Page([Page([Decimal("0.1000000000000000000000001")])])),
        (PlantPage, PlantPage([Plant("rosa")], Plant("iris"), 2)),
        (set[Plant], {Plant("rosa"), Plant("iris")}),
        (Checked, Checked(3)),
        (Salted, Salted("a", "b")),
        (Point, Point(1, 2.5)),
        (tuple[()], ()),
        (list[int | str | list[int]], [1, "1", [1]]),
        (list[float | int | bool], [1, 1.5, True]),
        (list[Literal["a", 2, None]], ["a", 2, None]),
        (Annotated[UserId, {"no": "hash"}], 7),
        (Pydantic, Pydantic(unit_count=1, SIZES=[2], parent=Pydantic(unit_count=2))),
        (Pydantic, Pydantic(unit_count=1, seen_at=datetime(2024, 1, 1, tzinfo=UTC))),
        (PydanticPage[Plant], PydanticPage[Plant](rows=[Plant("rosa")])),
        (set[Attrs], {Attrs(1, (2,))}),
        (Struct, Struct(1, [2])),
        (dict[Folder, Ratio], {Folder("/a"): Ratio(1, 3)}),
        (java.Array[java.Char], ["a", "蚂"]),
        (java.Array[java.Array[str]], [["a"], []]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_arrives_equal(any_travel, annotation, value):
    assert repr(sorted_if_set(any_travel(value, annotation))) == repr(sorted_if_set(value))


def sorted_if_set(value):
    return sorted(value, key=repr) if isinstance(value, set) else value


def test_a_union_whose_members_look_alike_is_refused(any_travel):
    with pytest.raises(SerializationError, match="cannot be told apart"):
        dumps(None, list[int] | set[int] | None)
    with pytest.raises(SerializationError, match="would arrive as another member"):
        any_travel(PurePosixPath("/a"), str | PurePosixPath)


def test_a_registered_member_of_a_union_needs_no_equality(travel):
    class Token:
        pass

    java.register(Token, str, encode=lambda _: "token", decode=lambda _: Token())
    assert [type(each) for each in travel([Token(), 1], list[Token | float])] == [Token, float]


def test_java_names(travel):
    assert b"\x07petName\x04legs\x06chipID\x06tricks" in dumps(Dog("Rex"))
    assert b"latin_name" in dumps(Plant("rosa"))
    assert travel(Checked(2)) == java.Object(f"{__name__}.Checked", {"size": 2, "area": 4})


def test_declared_classes_need_no_annotation(travel):
    value = [Dog("Rex"), Status.NEW, Ratio(1, 2), Struct(1), Attrs(1), Pydantic(unit_count=1)]
    assert travel(value) == value


def test_a_class_defined_in_a_function_can_name_itself(any_travel):
    @dataclass
    class Chain:
        rest: Chain | None

    assert any_travel(Chain(Chain(None)), Chain) == Chain(Chain(None))


def test_cycles_of_instances(travel):
    first = Node("first", [])
    first.links += [Node("second", first.links), first]
    arrived = travel(first, Node)
    assert arrived.links[0].links is arrived.links
    assert arrived.links[1] is arrived


@dataclass
class NewerAnimal:
    petName: str
    legs: int
    toys: list[java.Int]


@dataclass
class Sparse:
    unitCount: int


@pytest.mark.parametrize(
    ("cls", "expected"), [(Pydantic, Pydantic(unit_count=3)), (Attrs, Attrs(3)), (Struct, Struct(3))]
)
def test_missing_fields_take_their_defaults(any_travel, cls, expected):
    assert any_travel(Sparse(3), Sparse, cls) == expected
    with pytest.raises(SerializationError, match=r"greater than 0|> 0"):
        any_travel(Sparse(0), Sparse, cls)


def test_undeclared_fields_are_written_back(any_travel):
    animal = any_travel(NewerAnimal("Tom", 4, [1]), NewerAnimal, Animal)
    assert animal == Animal("Tom")
    animal.legs = 3
    assert any_travel(animal, Animal, NewerAnimal) == NewerAnimal("Tom", 3, [1])


@pytest.mark.filterwarnings("error")
def test_a_pydantic_model_keeps_undeclared_fields(travel):
    thing = java.Object("models.Newer", {"unitCount": 1, "colour": "red"})
    model = travel(thing, Any, Pydantic)
    assert model == Pydantic(unit_count=1)
    assert model.model_dump() == Pydantic(unit_count=1).model_dump()
    assert travel(model).colour == "red"


def test_a_pydantic_models_extra_fields_travel(any_travel):
    class Open(pydantic.BaseModel, extra="allow"):
        size: int

    assert any_travel(Open(size=1, colour="red"), Open) == Open(size=1, colour="red")


def test_a_datetime_from_java_goes_back_as_its_class_while_that_holds_it(travel):
    moment = travel(datetime(2024, 1, 1, tzinfo=UTC), java.Date, datetime)
    assert type(travel(moment, datetime)) is java.Date
    for changed in (moment.replace(microsecond=1), moment.replace(tzinfo=None)):
        assert travel(changed, datetime) == changed


def test_a_misspelt_field_is_not_a_default(any_travel):
    @dataclass
    class Snake:
        petName: str
        LEGS: int

    with pytest.raises(SerializationError, match="expected the field 'legs', got 'LEGS'"):
        any_travel(Snake("Kaa", 0), Snake, Animal)
    with pytest.raises(SerializationError, match="'petName' is missing and has no default"):
        any_travel(Sparse(1), Sparse, Animal)


def test_an_undeclared_subclass_is_refused(any_travel):
    @dataclass
    class Cat(Animal):
        lives: int = 9

    with pytest.raises(SerializationError, match="Cat would arrive as its base class Animal"):
        any_travel(Cat("Tom"), Animal)


def test_another_declared_class_is_not_taken_for_this_one(travel):
    with pytest.raises(SerializationError, match="expected Animal, got Plant"):
        travel(Plant("rosa"), Plant, Animal)


def test_an_error_has_the_path_on_the_way_out(any_travel):
    wrong = sample_order(10)
    wrong.items[3] = replace(wrong.items[3], price="free")
    with pytest.raises(
        SerializationError, match=r"^order\.items\[3\]\.price: expected float, got str 'free'$"
    ):
        any_travel(wrong, Order)


def test_an_error_has_the_path_on_the_way_in(any_travel):
    @dataclass
    class Loose:
        sku: str
        quantity: int
        price: float | None
        gift: bool

    with pytest.raises(SerializationError, match=r"^value\['a'\]\[0\]\.price: expected float, got None$"):
        any_travel({"a": [Loose("", 1, None, True)]}, dict[str, list[Loose]], dict[str, list[Item]])


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [
        (int, 2**63, "expected int from"),
        (int, True, "got True"),
        (int, 1.0, "got float 1.0"),
        (java.Short, 2**15, "to 32767"),
        (java.Byte, -129, "from -128"),
        (float, 2**53 + 1, "expected float"),
        (java.Float, 1e39, "within 32 bits"),
        (java.Char, "😀", "one UTF-16 code unit"),
        (str, None, "expected str, got None"),
        (list[str], "abc", "expected list[str], got str"),
        (tuple[int, int], (1,), "got 1 items"),
        (date, datetime(2024, 1, 1), "expected date"),
        (java.Date, datetime(2024, 1, 1), "got a naive one"),
        (java.LocalDateTime, datetime(2024, 1, 1, tzinfo=UTC), "expected a naive datetime"),
        (Literal["a"], "b", "expected 'a', got str 'b'"),
        (Status, "NEW", "member of Status"),
        (int | str, b"", "expected int | str"),
        (Folder, "/a", "expected Folder"),
        (range, range(1), "has no Java type"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(any_travel, annotation, value, message):
    with pytest.raises(SerializationError, match=re.escape(message)):
        any_travel(value, annotation)


@pytest.mark.parametrize(
    ("value", "annotation", "message"),
    [
        (2**31, java.Int, "to 2147483647"),
        (2**64, int, "expected int from"),
        (1.5, int, "got float 1.5"),
        (None, bool, "got None"),
        ([1, 1], set[int], "equals an earlier one"),
        ([1, 2, 3], Point, "got 3 items"),
        ({"a": 1}, list[int], "got dict"),
    ],
)
def test_what_arrives_must_fit(any_travel, value, annotation, message):
    with pytest.raises(SerializationError, match=re.escape(message)):
        any_travel(value, Any, annotation)


def test_what_a_class_raises_is_the_cause(any_travel):
    broken = Checked(1)
    broken.size = -1
    with pytest.raises(SerializationError, match=r"value\[0\]: ValueError: negative size") as caught:
        any_travel([broken], list[Checked])
    assert isinstance(caught.value.__cause__, ValueError)


def test_a_shared_value_is_read_for_each_annotation(travel):
    thing = java.Object("zoo.Unknown", {"petName": "Tom"})
    shared = [thing]
    arrived = travel(
        [shared, shared, thing, shared], Any, tuple[Any, list[Animal], Animal | None, tuple[Any, ...]]
    )
    assert arrived == ([thing], [Animal("Tom")], Animal("Tom"), (thing,))
    assert arrived[1][0] is arrived[2]
    with pytest.raises(SerializationError, match=r"value\[1\]\[0\]: expected int"):
        travel([shared, shared], Any, tuple[Any, list[int]])


def test_a_class_declared_later_is_found():
    data = dumps(java.Object("zoo.Late", {"size": 1}))
    assert isinstance(loads(data), java.Object)

    @java.named("zoo.Late")
    @dataclass
    class Late:
        size: int

    assert loads(data) == Late(1)


def test_named_may_stand_below_a_slotted_dataclass(travel):
    @dataclass(slots=True)
    @java.named("zoo.Below")
    class Below:
        some_size: int

    assert travel(Below(1), Below) == travel(Below(1)) == Below(1)


def test_msgspec_sees_the_plain_types():
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(sample_order(10)), type=Order) == sample_order(10)


@java.named("test.MaybeBox")
@dataclass
class MaybeBox(Generic[T]):
    value: T | None


def test_a_narrow_number_in_an_optional_type_variable_keeps_its_class():
    assert b"ShortHandle" in dumps(MaybeBox(3), MaybeBox[java.Short], dialect=4)
