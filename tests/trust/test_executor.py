"""The executor's hand-offs, with threads switching as often as they can."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import bolt
from bolt._dispatch import thread_pool
from tests.support import PATIENCE, server_with, until_blocking


@pytest.fixture
def restless_threads(monkeypatch):
    monkeypatch.setattr(thread_pool, "_IDLE_SECONDS", 0.00005)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("restless_threads")
@pytest.mark.parametrize("threads", [1, 3])
def test_no_job_is_stranded_while_threads_come_and_go(threads):
    executor, before = thread_pool.ThreadPool(threads), set(threading.enumerate())

    def submit(offset):
        for number in range(offset, offset + 300):
            assert executor.call(str, number).result(PATIENCE) == str(number)
            if number % 7 == 0:
                executor.release_threads()
            everyone_is_served.wait(PATIENCE)  # Else a later job would wake a thread for a stranded one.

    everyone_is_served = threading.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(submit, [0, 1000, 2000]))
    until_blocking(lambda: set(threading.enumerate()) <= before)
    assert executor.running == executor.queued == 0


@pytest.mark.usefixtures("restless_threads")
@pytest.mark.parametrize("pause", [0, 0.0002], ids=["quick", "blocking"])
def test_a_lone_caller_is_answered_while_its_worker_keeps_going_to_sleep_and_leaving(pause):
    def echo(text):
        threading.Event().wait(pause)
        return text

    texts = list(map(str, range(1000)))
    with bolt.testing.serve(server=server_with(echo)) as server, bolt.Client(server.address) as client:
        assert [client.invoke(text, timeout=PATIENCE) for text in texts] == texts
