"""Under generated annotations, a value arrives equal and of the same types, or fails with its path."""

import copy
import os
from random import Random

import pytest

from bolt.errors import SerializationError
from tests.values.generated import Generator, field_names, outline

SEEDS = int(os.environ.get("BOLT_SEEDS", 250))


def cases(**options):
    for seed in range(SEEDS):
        case = Generator(Random(seed), **options).case()
        yield seed, case.annotation, [case.make() for _ in range(3)]


def test_a_value_arrives_as_it_was(any_travel):
    for seed, annotation, values in cases():
        for value in values:
            assert outline(any_travel(value, annotation, for_bolt=True)) == outline(value), (seed, annotation)


def test_a_value_comes_back_from_java_as_it_was(mirror):
    for seed, annotation, values in cases(for_java=True):
        for value in values:
            assert outline(mirror.echo(value, annotation), marks_unset=False) == outline(
                value, marks_unset=False
            ), seed


class Stranger:
    """No annotation takes it."""


def spoilt(value, random, path=()):
    """A copy with a Stranger somewhere inside, and the path to that."""
    if type(value) is list and value:
        index = random.randrange(len(value))
        part, path = spoilt(value[index], random, (*path, index))
        return [*value[:index], part, *value[index + 1 :]], path
    if names := [name for name in field_names(value) or () if name != "limit"]:
        name, changed = random.choice(names), copy.copy(value)
        part, path = spoilt(getattr(value, name), random, (*path, name))
        (setattr if hasattr(value, "__struct_fields__") else object.__setattr__)(changed, name, part)
        return changed, path
    return Stranger(), path


def test_a_wrong_part_is_refused_with_its_path(codec):
    for seed, annotation, values in cases():
        value, path = spoilt(values[0], Random(seed))
        with pytest.raises(SerializationError) as caught:
            codec(annotation).dumps(value, for_bolt=True)
        assert caught.value.errors[0]["loc"][1:] == path, (seed, annotation)
