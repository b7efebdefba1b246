"""bolt's resident memory: of a server at work, of an idle connection, and over many calls."""

import contextlib
from dataclasses import dataclass

import uvloop

import bolt
from bench import bodies
from bench.contenders import Python
from bench.processes import resident_bytes
from bench.systems import HOST

KIB, MIB = 1 << 10, 1 << 20
CONNECTIONS = 500  # Within the usual limit of 1,024 open files.
CALLS = 10_000_000
MOST_SECONDS = 150


@dataclass(frozen=True)
class Memory:
    system = "bolt"
    variant = ""

    def start(self, stack, row):
        client, servers = Python("bolt").launch(stack, row)
        [(port, server)] = servers.items()

        def measure(_):
            before = resident_bytes(client), resident_bytes(server)
            calls = seconds = 0
            while calls < CALLS:
                if seconds > MOST_SECONDS:
                    raise RuntimeError(f"Only {calls:,} of {CALLS:,} calls were made in {MOST_SECONDS} s")
                done = client.run(1, timed=False)
                calls, seconds = calls + done["calls"], seconds + done["seconds"]
            after = resident_bytes(client), resident_bytes(server)
            return {
                "server_mib": after[1] / MIB,
                "client_growth_mib": (after[0] - before[0]) / MIB,
                "server_growth_mib": (after[1] - before[1]) / MIB,
                "idle_connection_kib": uvloop.run(idle_connection_bytes(server, port)) / KIB,
            }

        return measure


async def idle_connection_bytes(server, port):
    """What the server holds for each connection that has made a call and stays open."""
    before = resident_bytes(server)
    async with contextlib.AsyncExitStack() as clients:
        for _ in range(CONNECTIONS):
            client = await clients.enter_async_context(bolt.AsyncClient(f"{HOST}:{port}"))
            await client.invoke(bodies.text(0))
        return (resident_bytes(server) - before) / CONNECTIONS
