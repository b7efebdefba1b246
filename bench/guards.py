"""Echoes and single functions, which must not fall below their bounds."""

from bench import functions
from bench.contenders import Function, Python
from bench.memory import Memory
from bench.rows import (
    ANTHUNDER,
    ANTHUNDER_LONE,
    BOLT,
    BOLT_DEF,
    CAPNP,
    FLOOR,
    GRPC_BULK,
    GRPC_LONE,
    JAVA,
    SOFABOLT,
    SOFABOLT_POOL,
    THRIFT,
    Row,
)
from bench.targets import Limit, Ratio

BALANCERS = [
    "random",
    "round_robin",
    "weighted_round_robin",
    "local_first",
    "least_loaded",
    "consistent_hash",
]
BALANCED = [Python("bolt", name, {"balancer": name}, servers=3) for name in BALANCERS]
LONE_PEERS = [SOFABOLT, SOFABOLT_POOL, GRPC_LONE, THRIFT, CAPNP, ANTHUNDER_LONE]
BULK_PEERS = [SOFABOLT, SOFABOLT_POOL, GRPC_BULK, THRIFT, CAPNP, ANTHUNDER]
HESSIAN = Function("bolt", functions.hessian_round_trip)
MSGSPEC = Function("msgspec", functions.msgpack_round_trip)
CRC, ZLIB = Function("bolt", functions.bolt_crc32), Function("zlib", functions.zlib_crc32)
MEMORY = Memory()

GUARDS = {
    "S1": Row("128 tasks awaiting invoke, async def handler", [Ratio(BOLT, JAVA, at_least=3)]),
    "S2": Row(
        "128 tasks awaiting invoke, def handler on the executor",
        [Ratio(BOLT_DEF, [SOFABOLT_POOL], at_least=2.5)],
    ),
    "S3": Row(
        "One invoke at a time, async def handler",
        [Ratio(BOLT, [FLOOR], at_least=0.7), Ratio(BOLT, LONE_PEERS, "p99", at_most=1)],
        callers=1,
        latencies=True,
    ),
    "S5": Row(
        "4 tasks, 1 MiB of bytes",
        [Ratio(BOLT, [FLOOR], at_least=0.7), Ratio(BOLT, BULK_PEERS, at_least=1)],
        "blob",
        callers=4,
    ),
    "S9": Row("Hessian encode plus decode of the order", [Ratio(HESSIAN, [MSGSPEC], at_least=1)], "order"),
    "S10": Row(
        "S1 over three servers, with each balancer",
        [Ratio(each, [BOLT], "rate_for_client_cpu", at_least=0.6) for each in BALANCED],
    ),
    "S11": Row("CRC32 of 1 MiB", [Ratio(CRC, [ZLIB], at_least=3)], "blob"),
    "S12": Row(
        "Resident memory, over 10 million calls of S1",
        [
            Limit(MEMORY, "idle_connection_kib", under=16),
            Limit(MEMORY, "server_mib", under=40),
            Limit(MEMORY, "client_growth_mib", under=1),
            Limit(MEMORY, "server_growth_mib", under=1),
        ],
        rounds=1,
    ),
}
