"""pycapnp's two-party RPC on plain bytes."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

import capnp

from bench.systems import HOST

SCHEMA = capnp.load(str(Path(__file__).with_name("echo.capnp")))
_kept = AsyncExitStack()


class Echo(SCHEMA.Echo.Server):
    async def echo(self, body, **_):
        return body

    async def setCaller(self, caller, **_):
        self.caller = caller

    async def echoThroughCaller(self, body, **_):
        return (await self.caller.echo(body)).body


def serve(port, workload, **_):
    async def on_connection(stream):
        await capnp.TwoPartyServer(stream, bootstrap=Echo()).on_disconnect()

    async def main():
        server = await capnp.AsyncIoStream.create_server(on_connection, HOST, port)
        await server.serve_forever()

    asyncio.run(capnp.run(main()))  # On uvloop it can crash, when a request arrives before its first read.


async def connect(ports, workload, handler="async"):
    await _kept.enter_async_context(capnp.kj_loop())
    client = capnp.TwoPartyClient(await capnp.AsyncIoStream.create_connection(HOST, *ports))
    _kept.callback(client.close)
    remote = client.bootstrap().cast_as(SCHEMA.Echo)
    method = remote.echo
    if handler == "duplex":
        await remote.setCaller(Echo())
        method = remote.echoThroughCaller

    async def call(body):
        return (await method(body)).body

    return call
