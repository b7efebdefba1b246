"""Twice as many calls as a server can take. Its handler sleeps, so its capacity needs no free CPU."""

import asyncio
from collections import Counter
from time import monotonic

import uvloop

import bolt
from tests.soak.harness import child

THREADS, HANDLER_SECONDS = 16, 0.02
TIMEOUTS = 0.2, 3.0
LEAST_SHARE = 0.8


async def peak_rate(client, seconds):
    """Of callers that keep every thread busy, and the queue short."""
    done, end = 0, monotonic() + seconds

    async def call():
        nonlocal done
        while monotonic() < end:
            await client.invoke(HANDLER_SECONDS, class_name="Sleep")
            done += monotonic() < end

    await asyncio.gather(*(call() for _ in range(2 * THREADS)))
    return done / seconds


async def rates_under(client, offered, timeout, seconds):
    """Of each outcome, when calls arrive at a fixed rate whatever becomes of them."""
    outcomes, calls, started = Counter(), [], monotonic()
    # By then a queue that only grew would hold nothing but calls that are about to expire.
    settled = started + 2 * timeout

    def note(call):
        if settled <= monotonic() < settled + seconds:
            outcomes[type(call.exception()).__name__ if call.exception() else "in time"] += 1

    while (now := monotonic()) < settled + seconds:
        while len(calls) < (now - started) * offered:
            calls.append(client.submit(HANDLER_SECONDS, class_name="Sleep", timeout=timeout))
            calls[-1].add_done_callback(note)
        await asyncio.sleep(0.001)
    await asyncio.gather(*calls, return_exceptions=True)
    return Counter({name: round(count / seconds) for name, count in outcomes.items()})


async def measure(address, seconds, verdict):
    async with bolt.AsyncClient(address) as client:
        peak = await peak_rate(client, seconds)
        for timeout in TIMEOUTS:
            rates = await rates_under(client, 2 * peak, timeout, seconds)
            verdict.check(
                rates["in time"] >= LEAST_SHARE * peak,
                f"{rates['in time'] / peak:.0%} of the peak of {peak:.0f} calls a second "
                f"with a timeout of {timeout} s: {dict(rates)}",
            )


def run(settings, verdict):
    with child("server", threads=THREADS) as ask:
        uvloop.run(measure(ask()["addresses"]["tcp"], settings.seconds, verdict))
