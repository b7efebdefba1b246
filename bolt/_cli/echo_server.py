"""The server that `bolt bench` loads when it has no target. It has a process, and so a core, of its own."""

import asyncio
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvloop

from bolt._server.server import Server
from bolt.errors import ConnectError

CLASS_NAME = "bolt.Echo"


@contextmanager
def echo_server(dialect: int) -> Iterator[str]:
    """Gives its address. Should this process be killed, it ends when its standard input closes."""
    command = [sys.executable, "-P", "-c", f"import {__name__} as echo; echo.run({dialect})"]
    # In a session of its own, it is spared the Ctrl-C that ends a load early.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert process.stdout is not None
        try:
            if not (address := process.stdout.readline().strip()):
                raise ConnectError("the echo server did not start")
            yield address
        finally:
            process.terminate()


def run(dialect: int) -> None:
    server = Server("127.0.0.1:0", dialect=dialect, drain_timeout=0)

    @server.handler(CLASS_NAME)
    @server.handler("java.lang.String")
    async def echo(message: Any) -> Any:
        return message

    async def serve() -> None:
        async with server:
            print(server.address, flush=True)
            await asyncio.to_thread(sys.stdin.read)

    uvloop.run(serve())
