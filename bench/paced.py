"""Load at a fixed rate. A latency runs from when its call was due, so a stall counts against every call that
it holds up. A pass gives no figures if the system does not keep up.
"""

import asyncio
import ctypes
import os
import statistics
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import CLOCK_MONOTONIC, monotonic

from bench.load import WRONG_REPLY

LEAD_TIME = 0.01
MOST_IN_FLIGHT = 10_000
MOST_LAG = 0.1
_ABSOLUTE_TIME = 1


@contextmanager
def ticking(first, interval):
    """A Linux timerfd, since an event loop's own timers are a millisecond coarse."""
    libc = ctypes.CDLL(None, use_errno=True)
    timer = libc.timerfd_create(CLOCK_MONOTONIC, 0)
    times = struct.pack("4l", *divmod(round(interval * 1e9), 10**9), *divmod(round(first * 1e9), 10**9))
    if timer < 0 or libc.timerfd_settime(timer, _ABSOLUTE_TIME, times, None):
        raise OSError(ctypes.get_errno(), "Cannot set a timerfd")
    try:
        yield timer
    finally:
        os.close(timer)


def wait_for_ticks(timer):
    return int.from_bytes(os.read(timer, 8), sys.byteorder)


async def run_tasks(callers, matches, seconds, rate):
    """Starts a task for each call, whether or not the earlier ones have ended."""
    loop, latencies, tasks = asyncio.get_running_loop(), [], {}
    first, total, started, finished = monotonic() + LEAD_TIME, round(seconds * rate), 0, asyncio.Event()

    async def one_call(number):
        call, exchanges = callers[number % len(callers)]
        request, expected = next(exchanges)
        if not matches(await call(request), expected):
            raise AssertionError(WRONG_REPLY)
        latencies.append(monotonic() - first - number / rate)
        del tasks[number]  # One that fails stays, and so fails the pass.

    def start_due_calls(timer):
        nonlocal started
        due = min(total, started + wait_for_ticks(timer))
        if (behind := due - len(latencies) > min(MOST_IN_FLIGHT, rate * MOST_LAG)) or due == total:
            loop.remove_reader(timer)
            finished.set()
        if not behind:
            for number in range(started, due):
                tasks[number] = loop.create_task(one_call(number))
            started = due

    with ticking(first, 1 / rate) as timer:
        loop.add_reader(timer, start_due_calls, timer)
        await finished.wait()
    await asyncio.gather(*tasks.values())
    return summary(latencies, total, seconds, monotonic() - first)


def run_threads(callers, matches, seconds, rate):
    """Each thread has its share of the schedule, and makes at once any call that it is late for."""
    first, latencies = monotonic() + LEAD_TIME, []
    total = round(seconds * rate)

    def keep_schedule(thread):
        call, exchanges = callers[thread]
        with ticking(first + thread / rate, len(callers) / rate) as timer:
            owed = 0
            for number in range(thread, total, len(callers)):
                owed = (owed or wait_for_ticks(timer)) - 1
                request, expected = next(exchanges)
                if not matches(call(request), expected):
                    raise AssertionError(WRONG_REPLY)
                latencies.append(latency := monotonic() - first - number / rate)
                if latency > MOST_LAG:
                    return

    with ThreadPoolExecutor(len(callers)) as threads:
        list(threads.map(keep_schedule, range(len(callers))))
    return summary(latencies, total, seconds, monotonic() - first)


def summary(latencies, total, seconds, elapsed):
    if len(latencies) < total or elapsed > seconds * 1.05:
        return {}
    percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
    return {"p50": percentiles[49], "p99": percentiles[98]}
