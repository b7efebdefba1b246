import random

import pytest

from bolt._core.engine import Deadlines, Pending, Table


@pytest.mark.parametrize("start", [0, 2**31 - 500, 2**32 - 500])
def test_the_table_agrees_with_a_dict_while_ids_wrap(start):
    rng, table, model, retired = random.Random(start), Table(), {}, set()
    table.last_id = start
    for _ in range(5000):
        if rng.random() < 0.6 or not model:
            table.add(entry := Pending())
            assert entry.id != 0 and entry.id not in model and entry.id not in retired
            model[entry.id] = entry
        else:
            entry = model.pop(rng.choice(list(model)))
            table.remove(entry)
            retired.add(entry.id)
        assert table.count == len(model)
    assert all(table.get(id) is entry for id, entry in model.items())
    assert not any(table.get(id) for id in retired)


def test_an_id_in_use_is_skipped_when_the_counter_comes_round():
    table, old, new = Table(), Pending(), Pending()
    table.add(old)
    table.last_id = old.id - 1
    table.add(new)
    assert (table.get(old.id), table.get(new.id)) == (old, new)


@pytest.mark.parametrize("asking", [0, 0.001, 0.1, 1])
def test_deadlines_come_out_in_order_after_moves_and_removals(asking):
    rng, deadlines = random.Random(1), Deadlines()
    entries = [Pending() for _ in range(2000)]
    for entry in entries + entries[::3]:
        entry.deadline = rng.random()
        deadlines.add(entry)
        if rng.random() < asking:
            deadlines.earliest()
    for entry in entries[::2] * 2:
        deadlines.remove(entry)
    order = []
    while entry := deadlines.earliest():
        order.append(entry)
        deadlines.remove(entry)
    assert order == sorted(entries[1::2], key=lambda entry: entry.deadline)


def test_the_earliest_deadline_is_right_whenever_it_is_asked_for():
    rng, deadlines, present = random.Random(2), Deadlines(), set()
    entries = [Pending() for _ in range(40)]
    for entry in rng.choices(entries, k=20_000):
        if rng.random() < 0.5:
            entry.deadline = rng.random()
            deadlines.add(entry)
            present.add(entry)
        else:
            deadlines.remove(entry)
            present.discard(entry)
        if rng.random() < 0.1:
            assert deadlines.earliest() is min(present, key=lambda each: each.deadline, default=None)
        assert deadlines.count == len(present)
