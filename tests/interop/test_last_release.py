"""Clients and servers of the last release work with this one, so that users can upgrade one at a time."""

import asyncio
import textwrap

import pytest

import bolt
from tests.support import both_clients, until

SERVICE = """
import sys, threading, bolt

@bolt.service("upgrade.Desk")
class Desk:
    def look(self, text: str, times: int) -> list[str]:
        context = bolt.context()
        if not times:
            raise ValueError("no times")
        return [text * times, context.baggage["trip"], context.connection.blocking.invoke("back")]
"""


def desk_class():
    exec(SERVICE, namespace := {"__name__": __name__})
    return namespace["Desk"]


async def line_of(process):
    return (await asyncio.to_thread(process.stdout.readline)).strip()


@both_clients
@pytest.mark.parametrize("options", [{}, {"protocol": 2, "serializer": "json"}], ids=str)
async def test_calling_its_server(last_release, connect, options):
    program = SERVICE + textwrap.dedent("""
        server = bolt.Server("127.0.0.1:0")
        server.add(Desk())
        print(server.address)
        threading.Thread(target=lambda: (sys.stdin.readline(), server.stop())).start()
        server.run()
    """)
    with last_release(program) as server:
        async with connect(await line_of(server), baggage={"trip": "7"}, timeout=20, **options) as client:
            client.handler(str)(str.upper)
            desk = client.proxy(desk_class())
            assert await desk.look("张", 2) == ["张张", "7", "BACK"]
            with pytest.raises(bolt.RemoteError, match="ValueError: no times"):
                await desk.look("", 0)
            features = client.connections[0]._channel.features
            assert not features.agreed and not features.is_pending
            print(file=server.stdin, flush=True)
            await until(lambda: not client.connections)
            assert client.stats().connections_opened == 1


async def test_serving_its_client_until_a_drain(last_release):
    program = SERVICE + textwrap.dedent("""
        closed = threading.Event()
        with bolt.Client(sys.argv[1], baggage={"trip": "7"}, timeout=20) as client:
            client.handler(str)(str.upper)
            client.on_disconnect(lambda connection: print(connection.close_reason) or closed.set())
            print(*client.proxy(Desk).look("a", 2))
            closed.wait(20)
    """)
    server = bolt.Server("127.0.0.1:0", timeout=20)
    server.add(desk_class()())
    with last_release(program, server.address) as client:
        async with server:
            assert await line_of(client) == "aa 7 BACK"
            assert not server.connections[0]._channel.features.agreed
        assert await line_of(client) == "the connection was closed at this end"  # It heeded the notice.
