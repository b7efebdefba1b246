"""The request table and its deadlines. Each round passes 1,000 calls through, while others stay in flight."""

import asyncio
import random

import pytest
import uvloop

from bolt._core.engine import Deadlines, Pending, Table

CALLS = 1000
in_flight = pytest.mark.parametrize("waiting", [0, 100, 10_000])


def entries(count):
    rng, made = random.Random(count), [Pending() for _ in range(count)]
    for entry in made:
        entry.deadline = 3 + rng.random()
    return made


def holding(container, count):
    for entry in entries(count):
        container.add(entry)
    return container


@pytest.mark.benchmark(group="request table")
@in_flight
def test_add_find_and_remove(benchmark, waiting):
    table, calls = holding(Table(), waiting), entries(CALLS)

    @benchmark
    def _():
        for entry in calls:
            table.add(entry)
            table.remove(table.get(entry.id))

    assert table.count == waiting


@pytest.mark.benchmark(group="deadlines")
@in_flight
def test_set_and_clear_a_deadline(benchmark, waiting):
    deadlines, calls = holding(Deadlines(), waiting), entries(CALLS)

    @benchmark
    def _():
        for entry in calls:
            deadlines.add(entry)
            deadlines.remove(entry)

    assert deadlines.count == waiting


@pytest.mark.benchmark(group="deadlines")
def test_expire_in_order(benchmark):
    deadlines, calls = Deadlines(), entries(CALLS)

    def expire_all():
        for entry in calls:
            deadlines.add(entry)
        expired = []
        while entry := deadlines.earliest():
            deadlines.remove(entry)
            expired.append(entry)
        return expired

    assert benchmark(expire_all) == sorted(calls, key=lambda entry: entry.deadline)


@pytest.mark.benchmark(group="deadlines")
def test_a_uvloop_timer_for_each_call_instead(benchmark):
    fired = []

    async def set_and_clear():
        call_later = asyncio.get_running_loop().call_later
        for _ in range(CALLS):
            call_later(3, fired.append, None).cancel()

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        benchmark(lambda: runner.run(set_and_clear()))
    assert not fired
