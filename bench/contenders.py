"""The things that a row compares.

`start(stack, row)` leaves a contender warm and gives a function that measures it for some seconds.
"""

import compileall
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from bench import bodies
from bench.processes import PATIENCE, ROOT, Worker, certificates, cpu_seconds, family, free_port, shared
from bench.systems import ONEWAY_BATCH
from tests.peers.jvm import Jvm

JAVA_WARM_UP, JAVA_WARM_UP_AGAIN = 25.0, 12.0
# By default SOFABolt hands each batch that it reads to its pool first, wherever the handler is to run.
JAVA_OPTIONS = ["-Dbolt.rpc.dispatch-msg-list-in-default-executor=false", "-XX:+UseParallelGC"]
# By default glibc may or may not trim the heap after each large body, as its layout happens to fall, and then
# pages it in again. bolt prevents that by itself; its peers and the floor get it as a setting.
KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}
BYTES_ONLY = {"anthunder", "floor", "grpcio", "pycapnp"}
OFFERED_RATES = [500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000, 150_000, 200_000, 300_000]


def measurer(run, client, servers, row, batch=1):
    ends = {"client_cpu": family(client), "server_cpu": [each for one in servers for each in family(one)]}

    def measure(seconds):
        before = {name: cpu_seconds(processes) for name, processes in ends.items()}
        counted = run(seconds=seconds, timed=False)
        calls = counted["calls"] * batch
        figures = {name: (cpu_seconds(ends[name]) - before[name]) / calls for name in ends}
        if row.latencies:
            latencies = run(seconds=seconds / 3, timed=True)["latencies"]
            percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
            figures |= {"p50": percentiles[49], "p99": percentiles[98]}
        return {"rate": calls / counted["seconds"], **figures}

    return measure


@dataclass(frozen=True)
class Python:
    """A client and its servers from `bench.systems`. `callers` and `body` override the row's."""

    system: str
    variant: str = ""
    options: dict = field(default_factory=dict)
    blocking: bool = False
    servers: int = 1
    callers: int | None = None
    body: str | None = None

    def spawn(self, stack, row, **arguments):
        body = self.body or row.body
        body = "text_as_bytes" if body == "text" and self.system in BYTES_ONLY else body
        options = self.options | ({"tls": certificates()} if self.options.get("tls") else {})
        environment = {} if self.system == "bolt" else KEEP_HEAP
        return stack.enter_context(
            Worker(environment, system=self.system, body=body, options=options, **arguments)
        )

    def client(self, stack, row, ports):
        callers = self.callers or row.callers
        return self.spawn(stack, row, role="call", ports=ports, callers=callers, blocking=self.blocking)

    def server(self, stack, row, port):
        server = self.spawn(stack, row, role="serve", port=port)
        server.wait_until_listening(port)
        return server

    def launch(self, stack, row):
        ports = [free_port() for _ in range(self.servers)]
        client = self.client(stack, row, ports)
        servers = {port: self.server(stack, row, port) for port in ports}
        client.run(row.seconds, timed=False)
        return client, servers

    def start(self, stack, row):
        client, servers = self.launch(stack, row)
        batch = ONEWAY_BATCH if self.options.get("style") == "oneway" else 1
        return measurer(client.run, client, servers.values(), row, batch)


class Paced(Python):
    """Latencies at rising fixed rates, up to the first that the system cannot keep up with."""

    def start(self, stack, row):
        client, _ = self.launch(stack, row)

        def measure(seconds):
            figures = {}
            for rate in OFFERED_RATES:
                if not (latencies := client.run(seconds, rate=rate)):
                    break
                figures |= {f"{name} at {rate}": value for name, value in latencies.items()}
            return figures

        return measure


class Cold(Python):
    """A new client process for each round, against a warm server."""

    def start(self, stack, row):
        compileall.compile_dir(ROOT / "bolt", quiet=1)  # As pip has done for the peers.
        _, [port] = self.launch(stack, row)
        library = {"grpcio": "grpc", "pycapnp": "capnp", "thriftpy2": "thriftpy2.rpc"}.get(self.system)
        arguments = library or self.system, self.system, str(port), "blocking" if self.blocking else "async"

        def measure(_):
            command = [sys.executable, "-m", "bench.cold", *arguments]
            times = subprocess.check_output(command, cwd=ROOT, timeout=PATIENCE).split()
            return dict(zip(["import", "first_call"], map(float, times), strict=True))

        return measure


class JavaPair:
    """A server's JVM and a client's, which all rows share. Each new workload warms them further."""

    def __init__(self, on_io_thread):
        self.server, self.client = (shared.enter_context(Jvm(options=JAVA_OPTIONS)) for _ in range(2))
        self.port = free_port()
        self.server.new("bench.EchoServer", port=self.port, onIoThread=on_io_thread)
        self._runs = {}

    def warm_run(self, row, port=None):
        if (workload := (port, row.body, row.callers)) not in self._runs:
            client = self.client.new(
                "bench.EchoClient", port=port or self.port, body=row.body, callers=row.callers
            )
            # Both kinds of pass, or the first timed one would throw compiled code away.
            client.run(seconds=0.5, timed=True)
            client.run(seconds=JAVA_WARM_UP_AGAIN if self._runs else JAVA_WARM_UP, timed=False)
            self._runs[workload] = client.run
        return self._runs[workload]


java_pair = cache(JavaPair)


@dataclass(frozen=True)
class Java:
    """SOFABolt with flush consolidation and raised watermarks, at both ends unless bolt takes one."""

    variant: str
    on_io_thread: bool
    bolt_as: str | None = None
    system = "java"

    def start(self, stack, row):
        pair = java_pair(self.on_io_thread)
        run, client, server = pair.warm_run(row), pair.client, pair.server
        if self.bolt_as == "client":
            client = Python("bolt").client(stack, row, [pair.port])
            run = client.run
            run(JAVA_WARM_UP_AGAIN, timed=False)
        elif self.bolt_as == "server":
            server = Python("bolt").server(stack, row, port := free_port())
            run = pair.warm_run(row, port)
        return measurer(run, client, [server], row)


@dataclass(frozen=True)
class Function:
    """Work in this process. `prepare(body)` gives the function to time and the result that it must have."""

    system: str
    prepare: Callable
    variant: str = ""

    def start(self, stack, row):
        function, expected = self.prepare(bodies.make(row.body))
        timer = timeit.Timer(function, setup="import gc; gc.enable()")
        number, elapsed = timer.autorange()

        def measure(seconds):
            if function() != expected:
                raise AssertionError(f"{self.system} gave a wrong result")
            calls = max(1, int(number * seconds / elapsed))
            each = timer.timeit(calls) / calls
            return {"rate": 1 / each, "time": each}

        return measure
