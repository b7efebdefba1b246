"""Relays that stall, split, reset and corrupt at random, in a process of their own."""

import asyncio
import json
import random
import sys
from collections import Counter
from contextlib import AsyncExitStack

import uvloop

from tests.fault_proxy import FaultProxy
from tests.soak.harness import answer_parent

FAULTS = "stall", "split", "reset", "corrupt"


class Saboteur:
    """Strikes only while bytes flow, so that every fault which it counts has met traffic."""

    def __init__(self, proxy, seed, counts):
        self._proxy, self._random, self._counts = proxy, random.Random(seed), counts
        self._reads_to_go = self._splits_to_go = 0
        proxy.mangle = self._mangle

    def _mangle(self, data, to_server):
        self._reads_to_go -= 1
        if self._reads_to_go < 0:
            self._reads_to_go = self._random.randrange(600)
            fault = self._random.choice(FAULTS)
            self._counts[fault] += 1
            data = getattr(self, f"_{fault}")(data) or data
        if not self._splits_to_go:
            return [data]
        self._splits_to_go -= 1
        cuts = sorted(self._random.randrange(len(data)) for _ in range(8))
        return [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    def _stall(self, data):
        self._proxy.stall()
        seconds = self._random.choices([0.005, 0.05, 1.2], [80, 19, 1])[0]
        asyncio.get_running_loop().call_later(seconds, self._proxy.flow)

    def _split(self, data):
        self._splits_to_go = 20

    def _reset(self, data):
        self._proxy.reset()
        return data[: self._random.randrange(len(data))]

    def _corrupt(self, data):
        damaged = bytearray(data)
        damaged[self._random.randrange(len(data))] ^= 1 << self._random.randrange(8)
        return bytes(damaged)


async def relay(upstreams, seed):
    counts, addresses = Counter(), []
    async with AsyncExitStack() as stack:
        for number, upstream in enumerate(upstreams):
            proxy = await stack.enter_async_context(FaultProxy(upstream))
            Saboteur(proxy, f"{seed}.{number}", counts)
            addresses.append(proxy.address)
        await answer_parent(lambda: {"addresses": addresses, "faults": counts})


if __name__ == "__main__":
    uvloop.run(relay(**json.loads(sys.argv[1])))
