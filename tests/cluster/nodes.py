"""Servers in the test's own loop that tell who they are and remember what they ran."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager

import bolt
from tests.support import PATIENCE, STRING


@bolt.service("demo.Shop")
class Shop:
    """Methods of the Java peer's interface. All but `echo` answer with the server's address."""

    @bolt.method(idempotent=True)
    async def echo(self, text: str) -> str: ...

    @bolt.method(name="whoAmI")
    async def who_am_i(self) -> str: ...

    async def hold(self, text: str) -> str: ...


class Node(Shop):
    """Clear `gate` to make its handlers wait."""

    def __init__(self, address="127.0.0.1:0", **options):
        self.server = bolt.Server(address, **{"drain_timeout": 0} | options)
        self.server.add(self)
        self.server.handler(STRING)(self.hold)
        self.address = self.server.address
        self.ran = []
        self.gate = asyncio.Event()
        self.gate.set()

    async def echo(self, text: str) -> str:
        await self.hold(text)
        return text

    async def who_am_i(self) -> str:
        return self.address

    async def hold(self, text: str) -> str:
        self.ran.append(text)
        await self.gate.wait()
        return self.address

    async def cut(self):
        """Closes its connections with no notice, as a crash would."""
        for connection in self.server.connections:
            await connection.close(0)

    async def __aenter__(self):
        await self.server.start()
        return self

    async def __aexit__(self, *_):
        await self.server.close()


@asynccontextmanager
async def nodes(count, **options):
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(Node(**options)) for _ in range(count)]


class InOrder:
    """A balancer that takes the first of the usable addresses, so that a test knows where a call goes."""

    def picker(self, members):
        return lambda call: members[0]


def addresses(nodes):
    return [node.address for node in nodes]


def state(client, address):
    return client.stats().addresses[address].state


async def answers(client, count):
    """How often each address answered."""
    return Counter([await client.invoke("who") for _ in range(count)])


async def call_until(client, address):
    async with asyncio.timeout(PATIENCE):
        while await client.invoke("who") != address:
            await asyncio.sleep(0.002)
