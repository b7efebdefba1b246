"""Starts a server in a second process, calls it, and measures how fast that goes."""

import asyncio
import multiprocessing
import time

import uvloop

import bolt

CALLERS = 128
SECONDS = 2


def serve(tell_address):
    server = bolt.Server("127.0.0.1:0")

    @server.handler
    async def greet(name: str) -> str:
        return f"Hello, {name}!"

    server.on_start(lambda: tell_address(server.address))
    server.run()


async def call(address):
    async with bolt.AsyncClient(address) as client:
        print(f"The server at {address} says: {await client.invoke('world')}")

        async def keep_calling():
            calls = 0
            while time.monotonic() < start + SECONDS:
                assert await client.invoke("world") == "Hello, world!"
                calls += 1
            return calls

        start = time.monotonic()
        calls = sum(await asyncio.gather(*(keep_calling() for _ in range(CALLERS))))
        print(f"{calls / (time.monotonic() - start):,.0f} calls a second, with {CALLERS} in flight")


if __name__ == "__main__":
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=serve, args=(sender.send,), daemon=True)
    process.start()
    sender.close()
    uvloop.run(call(receiver.recv()))
    process.terminate()
    process.join()
