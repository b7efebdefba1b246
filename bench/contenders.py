"""The things that a row compares.

`start(stack, row)` leaves a contender warm and gives a function that measures it for some seconds.
"""

import statistics
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from bench import bodies
from bench.processes import Worker, cpu_seconds, free_port, wait_until_listening
from tests.peers.jvm import Jvm

WARM_UP = 1.0
JAVA_WARM_UP = 12.0
# By default SOFABolt hands each batch that it reads to its pool first, wherever the handler is to run.
JAVA_OPTIONS = ["-Dbolt.rpc.dispatch-msg-list-in-default-executor=false", "-XX:+UseParallelGC"]
BYTES_ONLY = {"floor", "grpcio"}


def measure_calls(run, client, servers, seconds):
    client_before, servers_before = cpu_seconds(client), cpu_seconds(*servers)
    counted = run(seconds=seconds, timed=False)
    client_cpu, server_cpu = cpu_seconds(client) - client_before, cpu_seconds(*servers) - servers_before
    latencies = run(seconds=seconds / 2, timed=True)["latencies"]
    percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
    return {
        "rate": counted["calls"] / counted["seconds"],
        "p50": percentiles[49],
        "p99": percentiles[98],
        "client_cpu": client_cpu / counted["calls"],
        "server_cpu": server_cpu / counted["calls"],
    }


@dataclass(frozen=True)
class Python:
    """A client and its servers from `bench.systems`."""

    system: str
    variant: str = ""
    options: dict = field(default_factory=dict)
    blocking: bool = False
    servers: int = 1
    most_callers: int | None = None

    def launch(self, stack, row):
        body = "text_as_bytes" if row.body == "text" and self.system in BYTES_ONLY else row.body
        shared = {"system": self.system, "body": body, "options": self.options}
        servers = {}
        for _ in range(self.servers):
            port = free_port()
            servers[port] = stack.enter_context(Worker(role="serve", port=port, **shared))
            wait_until_listening(servers[port], port)
        callers = min(row.callers, self.most_callers or row.callers)
        client = Worker(role="call", ports=list(servers), callers=callers, blocking=self.blocking, **shared)
        return stack.enter_context(client), servers

    def start(self, stack, row):
        client, servers = self.launch(stack, row)
        client.run(WARM_UP, timed=False)
        return partial(measure_calls, client.run, client, servers.values())


@dataclass(frozen=True)
class Java:
    """SOFABolt at both ends, with flush consolidation and raised watermarks."""

    variant: str
    on_io_thread: bool
    system = "java"

    def start(self, stack, row):
        server, client = (stack.enter_context(Jvm(options=JAVA_OPTIONS)) for _ in range(2))
        port = free_port()
        server.new("bench.EchoServer", port=port, onIoThread=self.on_io_thread)
        run = client.new("bench.EchoClient", port=port, body=row.body, callers=row.callers).run
        # Both kinds of pass, or the first timed one would throw compiled code away.
        run(seconds=0.5, timed=True)
        run(seconds=JAVA_WARM_UP, timed=False)
        return partial(measure_calls, run, client, [server])


@dataclass(frozen=True)
class Function:
    """Work in this process. `prepare(body)` gives the function to time and the result that it must have."""

    system: str
    prepare: Callable
    variant: str = ""

    def start(self, stack, row):
        function, expected = self.prepare(getattr(bodies, row.body)())
        timer = timeit.Timer(function, setup="import gc; gc.enable()")
        number, elapsed = timer.autorange()

        def measure(seconds):
            if function() != expected:
                raise AssertionError(f"{self.system} gave a wrong result")
            calls = max(1, int(number * seconds / elapsed))
            each = timer.timeit(calls) / calls
            return {"rate": 1 / each, "time": each}

        return measure
