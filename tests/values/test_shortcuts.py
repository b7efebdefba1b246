"""What the reader and the writer remember or skip must not show in any result."""

import itertools
from dataclasses import dataclass, make_dataclass
from typing import Any

import pytest

from bolt import java
from bolt.errors import SerializationError
from bolt.hessian import dumps, loads

CHARACTERS = ["a", "é", "好", "\ud7ff", "😀", "\ud83d"]


def test_every_short_run_of_characters(travel):
    texts = ["".join(run) for size in range(6) for run in itertools.product(CHARACTERS, repeat=size)]
    assert travel(texts) == texts
    for text in texts[:300]:  # At the very end of a body, too.
        assert travel("abcd" + text) == "abcd" + text


@pytest.mark.parametrize("start", ["a", "é", "好"])
@pytest.mark.parametrize("length", [32_766, 32_767, 32_768, 70_000])
def test_an_emoji_that_comes_late(travel, start, length):
    text = start * length + "😀" * 40 + "z"
    assert travel(text) == text


def test_a_pair_that_is_split_between_chunks():
    assert loads(b"s\0\2a\xed\xa0\xbd\2\xed\xb8\x80b") == "a😀b"


@pytest.mark.parametrize("text", ["aé", "a好", "a😀", "abcde好好"])
def test_text_that_is_cut_short(text):
    data = dumps(text)
    for size in range(len(data)):
        with pytest.raises(SerializationError):
            loads(data[:size])


@pytest.mark.parametrize("annotation", [Any, dict[str, int]])
def test_keys_that_look_alike(travel, annotation):
    keys = ["", "é", "\0", "\0\0"]
    keys += ["k" * before + "x" + "k" * after for before in range(34) for after in range(34)]
    value = {key: number for number, key in enumerate(keys)}
    for _ in range(2):
        assert travel(value, annotation) == value


def test_a_key_that_comes_twice():
    data = b"M\1a\xe1\1a\xe2z"
    (first, one), (second, two) = loads(data).items()
    assert (first, one, second.value, two) == ("a", 1, "a", 2)
    with pytest.raises(SerializationError, match=r"value\['a'\]: .* equals an earlier one"):
        loads(data, dict[str, int])


@pytest.mark.parametrize("count", [15, 16, 17, 64, 65, 5000])
def test_shared_values_in_tables_of_any_size(travel, count):
    rows = [[number] for number in range(count)]
    arrived = travel(rows + rows)
    assert arrived == rows + rows
    assert all(first is second for first, second in zip(arrived, arrived[count:], strict=False))


def test_a_wide_class(travel):
    wide = make_dataclass("Wide", [(f"field{number}", int) for number in range(600)])
    for _ in range(2):
        assert travel(wide(*range(600)), wide) == wide(*range(600))


def test_a_list_that_changes_while_it_is_written():
    class Meddler:
        pass

    items = [Meddler(), Meddler()]
    java.register(Meddler, str, encode=lambda _: items.clear() or "", decode=str)
    with pytest.raises(SerializationError, match="changed while it was being written"):
        dumps(items)


def test_a_dict_that_changes_goes_out_as_it_was(any_travel):
    class Meddler:
        pass

    def move_to_the_end(_):
        entries["first"] = entries.pop("first")
        return "meddled"

    java.register(Meddler, str, encode=move_to_the_end, decode=str)
    entries = {"first": None, "second": Meddler(), "third": None}
    arrived = any_travel(entries, dict[str, Meddler | None], dict[str, Any])
    assert list(arrived.items()) == [("first", None), ("second", "meddled"), ("third", None)]


def test_an_interrupt_is_not_turned_into_an_error():
    @dataclass
    class Interrupted:
        def __post_init__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loads(dumps({"a": [java.Object("a.Thing")]}), dict[str, list[Interrupted]])
