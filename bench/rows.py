"""The workloads, their contenders and their targets. The default body is a 128-byte string."""

from dataclasses import dataclass

from bench import functions
from bench.contenders import Function, Java, Paced, Python
from bench.memory import Memory
from bench.systems.tracers import TRACERS
from bench.targets import Limit, Ratio


@dataclass(frozen=True)
class Row:
    title: str
    contenders: list
    targets: list
    callers: int = 128
    body: str = "text"
    rounds: int = 5
    seconds: float = 1.0
    latencies: bool = False


BOLT = Python("bolt")
BOLT_DEF = Python("bolt", "def handler", {"handler": "def"})
PROXY = Python("bolt", "proxy", {"style": "proxy"})
BLOCKING = Python("bolt", "async def handler", {"style": "proxy"}, blocking=True)
BLOCKING_DEF = Python("bolt", "def handler", {"style": "proxy", "handler": "def"}, blocking=True)
BALANCED = {
    name: Python("bolt", name, {"balancer": name}, servers=3)
    for name in [
        "random",
        "round_robin",
        "weighted_round_robin",
        "local_first",
        "least_loaded",
        "consistent_hash",
    ]
}
TRACED = {name: Python("bolt", name, {"tracer": name}) for name in TRACERS}
HESSIAN, CRC = Function("bolt", functions.hessian_round_trip), Function("bolt", functions.bolt_crc32)
MEMORY = Memory()

JAVA_POOL = Java("pool", on_io_thread=False)
JAVA = [Java("I/O thread", on_io_thread=True), JAVA_POOL]
# Each of the three ways to run grpcio is its fastest on some row.
GRPC = Python("grpcio", "asyncio")
GRPC_LONE = Python("grpcio", "blocking client", blocking=True)
GRPC_BULK = Python("grpcio", "threads", {"handler": "def"}, blocking=True)
THRIFT = Python("thriftpy2", blocking=True)
THRIFT_16 = Python("thriftpy2", "16 threads", blocking=True, callers=16)
CAPNP = Python("pycapnp")
ANTHUNDER, ANTHUNDER_LONE = Python("anthunder"), Python("anthunder", "blocking", blocking=True)
FLOOR, FLOOR_BLOCKING = Python("floor"), Python("floor", "blocking", blocking=True)
MSGSPEC, ZLIB = Function("msgspec", functions.msgpack_round_trip), Function("zlib", functions.zlib_crc32)

LONE_PEERS = [*JAVA, GRPC_LONE, THRIFT, CAPNP, ANTHUNDER_LONE]
BULK_PEERS = [*JAVA, GRPC_BULK, THRIFT, CAPNP, ANTHUNDER]

ROWS = {
    "S1": Row(
        "128 tasks awaiting invoke, async def handler",
        [BOLT, *JAVA, GRPC, THRIFT_16, CAPNP, ANTHUNDER, FLOOR],
        [Ratio(BOLT, JAVA, at_least=3)],
    ),
    "S2": Row(
        "128 tasks awaiting invoke, def handler on the executor",
        [BOLT_DEF, JAVA_POOL],
        [Ratio(BOLT_DEF, [JAVA_POOL], at_least=2.5)],
    ),
    "S3": Row(
        "One invoke at a time, async def handler",
        [BOLT, *LONE_PEERS, FLOOR],
        [Ratio(BOLT, [FLOOR], at_least=0.7), Ratio(BOLT, LONE_PEERS, "p99", at_most=1)],
        callers=1,
        latencies=True,
    ),
    "S4": Row(
        "128 tasks, an order with 10 items", [BOLT, *JAVA], [Ratio(BOLT, JAVA, at_least=2)], body="order"
    ),
    "S5": Row(
        "4 tasks, 1 MiB of bytes",
        [BOLT, *BULK_PEERS, FLOOR],
        [Ratio(BOLT, BULK_PEERS, at_least=2), Ratio(BOLT, [FLOOR], at_least=0.5)],
        callers=4,
        body="blob",
    ),
    "S6": Row("S1 through a typed service proxy", [PROXY, BOLT], [Ratio(PROXY, [BOLT], at_least=0.8)]),
    "S7": Row(
        "Blocking client, one thread, typed proxy",
        [BLOCKING, BLOCKING_DEF, THRIFT, FLOOR_BLOCKING],
        [Ratio(BLOCKING, [THRIFT], at_least=2), Ratio(BLOCKING_DEF, [THRIFT], at_least=1)],
        callers=1,
    ),
    "S8": Row(
        "One blocking client shared by 16 threads, typed proxy",
        [BLOCKING_DEF, THRIFT],
        [Ratio(BLOCKING_DEF, [THRIFT], at_least=3)],
        callers=16,
    ),
    "S9": Row(
        "Hessian encode plus decode of the order",
        [HESSIAN, MSGSPEC],
        [Ratio(HESSIAN, [MSGSPEC], "time", at_most=1.25)],
        body="order",
    ),
    "S10": Row(
        "S1 over three servers, with each balancer",
        [BOLT, *BALANCED.values()],
        [
            Ratio(balanced, [BOLT], "client_cpu", at_most=1.6 if name == "consistent_hash" else 1.3)
            for name, balanced in BALANCED.items()
        ],
    ),
    "S11": Row("CRC32 of 1 MiB", [CRC, ZLIB], [Ratio(CRC, [ZLIB], at_least=3)], body="blob"),
    "S12": Row(
        "Resident memory, over 10 million calls of S1",
        [MEMORY],
        [
            Limit(MEMORY, "idle_connection_kib", under=16),
            Limit(MEMORY, "server_mib", under=40),
            Limit(MEMORY, "client_growth_mib", under=1),
            Limit(MEMORY, "server_growth_mib", under=1),
        ],
        rounds=1,
    ),
    "tracing": Row(
        "S1 with a tracer at both ends",
        [BOLT, *TRACED.values()],
        [Ratio(TRACED["empty tracer"], [BOLT], at_least=0.7)],
    ),
    "latency": Row(
        "Latency at fixed rates, from when each call was due",
        [
            *map(Paced, ["bolt", "grpcio", "pycapnp", "anthunder", "floor"]),
            Paced("thriftpy2", "16 threads", blocking=True, callers=16),
        ],
        [],
        rounds=3,
        seconds=0.5,
    ),
}
