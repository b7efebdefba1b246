"""Get, modify and save erases nothing that only the peer declares."""

import copy
import dataclasses
import gc
import pickle
from typing import Any

import attrs
import msgspec
import pydantic
import pytest

from bolt import java
from bolt.errors import SerializationError
from bolt.java import _undeclared


@dataclasses.dataclass(frozen=True)
class Frozen:
    name: str


@dataclasses.dataclass(slots=True)
class Slotted:
    name: str


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenSlotted:
    name: str


@attrs.define
class Defined:
    name: str


@attrs.frozen(slots=False)
class Attributed:
    name: str


class Model(pydantic.BaseModel):
    name: str


@pydantic.dataclasses.dataclass(slots=True)
class Validated:
    name: str


class Struct(msgspec.Struct, frozen=True, gc=False):
    name: str


@dataclasses.dataclass
class Newer:
    name: str
    credit: int = 0


CHANGES = {
    **dict.fromkeys((Frozen, Slotted, FrozenSlotted, Validated), dataclasses.replace),
    **dict.fromkeys((Defined, Attributed), attrs.evolve),
    Model: lambda model, **changes: model.model_copy(update=changes),
}


@pytest.mark.parametrize("cls", CHANGES)
def test_a_changed_copy_keeps_them(any_travel, cls):
    changed = CHANGES[cls](any_travel(Newer("a", 500), Newer, cls), name="b")
    assert (type(changed), changed) == (cls, cls(name="b"))
    assert any_travel(changed, cls, Newer) == Newer("b", 500)
    assert any_travel(cls(name="c"), cls, Newer) == Newer("c", 0)


@pytest.mark.parametrize("cls", [*CHANGES, Struct])
@pytest.mark.parametrize(
    "copied", [lambda one: one, copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))]
)
def test_a_copy_keeps_them(any_travel, cls, copied):
    arrived = copied(any_travel(Newer("a", 500), Newer, cls))
    assert cls(name="a") == arrived == cls(name="a")
    assert any_travel(arrived, cls, Newer) == Newer("a", 500)


def test_a_copy_that_cannot_keep_them_is_refused(any_travel):
    arrived = any_travel(Newer("a", 500), Newer, Struct)
    assert {arrived} == {Struct("a")}
    with pytest.raises(SerializationError, match=r"lost the fields .* \('credit'\)"):
        any_travel(msgspec.structs.replace(arrived, name="b"), Struct)
    assert any_travel(Struct("b"), Struct, Newer) == Newer("b", 0)


def test_a_class_may_drop_them(any_travel, codec):
    @java.named("undeclared.Forgetful", undeclared="drop")
    class Forgetful(msgspec.Struct):
        name: str

    changed = msgspec.structs.replace(any_travel(Newer("a", 500), Newer, Forgetful), name="b")
    assert b"credit" not in codec(Forgetful).dumps(changed)


def test_they_die_with_a_slotted_instance(travel):
    gc.collect()
    before = len(_undeclared._aside)
    arrived = travel([Newer("a", number) for number in range(100)], list[Newer], list[Slotted])
    assert len(_undeclared._aside) == before + 100
    del arrived
    assert len(_undeclared._aside) == before


def test_an_unknown_subclass_keeps_its_name_through_a_change(travel):
    arrived = travel(java.Object("a.Premium", {"name": "a"}), Any, FrozenSlotted)
    assert travel(dataclasses.replace(arrived, name="b"), FrozenSlotted, Any) == java.Object(
        "a.Premium", {"name": "b"}
    )
