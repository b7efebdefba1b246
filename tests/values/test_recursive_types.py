"""Annotations that lead on and on."""

from dataclasses import dataclass, make_dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import pytest

from bolt import java
from bolt.errors import SerializationError
from bolt.hessian import dumps

T = TypeVar("T")


@dataclass
class Deeper(Generic[T]):
    next: "Deeper[list[T]] | None"


@dataclass
class Wider(Generic[T]):
    triples: "Wider[tuple[T, T, T]] | None"
    maps: "Wider[dict[str, T]] | None"


@dataclass
class Swapping(Generic[T]):
    value: T
    same: "Swapping[T] | None" = None
    other: "Swapping[list[str]] | None" = None
    anything: "Swapping[Any] | None" = None


class Cell(NamedTuple):
    rest: "Cell | None"


class Point(NamedTuple):
    x: int


class Line(NamedTuple):
    start: Point
    end: Point


@pytest.mark.parametrize("annotation", [Deeper[int], Wider[int]])
def test_a_generic_that_grows_without_end(any_travel, annotation):
    with pytest.raises(SerializationError, match="grow without end"):
        any_travel(None, annotation | None)


def test_a_generic_that_comes_back_to_itself(any_travel):
    value = Swapping(1, Swapping(2), Swapping(["a"], other=Swapping([])))
    assert any_travel(value, Swapping[int]) == value


def test_a_list_type_that_contains_itself(any_travel):
    class Tree(list):
        pass

    java.register(Tree, list[Tree], encode=list, decode=Tree)
    for cls in (Cell, Tree):
        with pytest.raises(SerializationError, match=f"{cls.__name__} contains itself"):
            dumps(None, cls | None)
    assert any_travel(Line(Point(1), Point(2)), Line) == Line(Point(1), Point(2))


def test_a_long_chain_of_classes(any_travel):
    cls = int
    for number in range(600):
        cls = make_dataclass(f"Link{number}", [("next", cls | None)])
    assert any_travel(cls(None), cls) == cls(None)
