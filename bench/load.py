"""The load loops, the same for every Python system.

A pass that counts calls reads no clock, since two readings cost a tenth of a fast call. Latencies come from a
pass of their own. Each reply is checked in both.

A caller is a pair: the function that makes a call, and the endless requests for it with their right replies.
"""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

WRONG_REPLY = "A reply is not the right one for its request"


async def run_tasks(callers, matches, seconds, timed):
    """Keeps a task busy for each caller."""
    running = True
    latencies = []
    ready = asyncio.Event()

    async def count(call, exchanges):
        made = 0
        await ready.wait()
        for request, expected in exchanges:
            if not matches(await call(request), expected):
                raise AssertionError(WRONG_REPLY)
            made += 1
            if not running:
                break
        return made

    def with_clock(call):
        async def timed_call(request):
            start = perf_counter()
            reply = await call(request)
            latencies.append(perf_counter() - start)
            return reply

        return timed_call

    counts = asyncio.gather(*(count(with_clock(call) if timed else call, each) for call, each in callers))
    await asyncio.sleep(0)  # Starting thousands of tasks is no part of a call.
    start = perf_counter()
    ready.set()
    await asyncio.sleep(seconds)
    running = False
    return {"calls": sum(await counts), "seconds": perf_counter() - start, "latencies": latencies}


def run_threads(callers, matches, seconds, timed):
    """Keeps a thread busy for each caller."""
    running = True
    latencies = []
    ready = threading.Barrier(len(callers) + 1)

    def count(call, exchanges):
        made = 0
        ready.wait()
        for request, expected in exchanges:
            if not matches(call(request), expected):
                raise AssertionError(WRONG_REPLY)
            made += 1
            if not running:
                break
        return made

    def with_clock(call):
        def timed_call(request):
            start = perf_counter()
            reply = call(request)
            latencies.append(perf_counter() - start)
            return reply

        return timed_call

    with ThreadPoolExecutor(len(callers)) as threads:
        counts = [threads.submit(count, with_clock(call) if timed else call, each) for call, each in callers]
        start = perf_counter()
        ready.wait()
        time.sleep(seconds)
        running = False
        made = sum(count.result() for count in counts)
        return {"calls": made, "seconds": perf_counter() - start, "latencies": latencies}
