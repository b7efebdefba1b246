"""Every feature, and workloads that no target covers. bolt must match each Python peer at the same work.

Ten times the size or concurrency may cost ten times the time. So the rate may fall to a tenth as bodies grow
tenfold, and may not fall as callers do.
"""

from itertools import pairwise

from bench.contenders import Cold, Java, Python
from bench.rows import BALANCED, BOLT, BOLT_DEF, CAPNP, FLOOR, GRPC, JAVA, THRIFT, THRIFT_16, Row
from bench.targets import Ratio, label

MIB = 1 << 20


def system(name, **fixed):
    def contender(variant, *, body=None, callers=None, **options):
        return Python(name, variant, options, **{"body": body, "callers": callers, **fixed})

    return contender


tasks, threads = system("bolt"), system("bolt", blocking=True)
grpc, capnp, floor = system("grpcio"), system("pycapnp"), system("floor")
thrift, thrift_16 = system("thriftpy2", blocking=True), system("thriftpy2", blocking=True, callers=16)


def versus(ours, *others):
    """A Python peer must be matched. The floor and Java are there to compare with."""
    return Ratio(ours, others, at_least=None if others[0].system in ("floor", "java") else 1)


def row(title, targets, **workload):
    contenders = {label(each): each for target in targets for each in [target.of, *target.over]}
    return Row(title, list(contenders.values()), targets, **{"rounds": 5, "seconds": 0.3, **workload})


def scaling(pairs, at_least):
    """Each step is also given for the peer, as caches and page faults make some of them steep for all."""
    ours, theirs = (pairwise(side) for side in zip(*pairs, strict=True))
    return [
        *(versus(*pair) for pair in pairs),
        *(Ratio(large, [small], at_least=at_least) for small, large in ours),
        *(Ratio(large, [small]) for small, large in theirs if at_least),
    ]


def carrying(body, name, codec=None, **options):
    """bolt, and thriftpy2 with the same body."""
    return tasks(name, body=body, **options), thrift(
        f"{name}, {codec}" if codec else name, body=body, codec=codec
    )


def failing(handler, name):
    return versus(tasks(name, handler=handler), grpc(name, handler=handler))


ASYNC_PEERS = [THRIFT_16, CAPNP, GRPC]
ORDER_PEER = thrift_16("order, msgpack", body="order", codec="msgpack")
COMPUTING = {
    n: tasks(f"workers={n}, busy handler", handler="computing", workers=n, connections=16) for n in (1, 2)
}
OTHER_CLUSTERS = [
    Python(
        "bolt",
        "consistent_hash, keys too long to remember",
        {"balancer": "consistent_hash"},
        servers=3,
        body="text 200",
    ),
    Python("bolt", "proxy, through a registry", {"style": "proxy", "registry": True}, servers=3),
]
ONEWAY_PEER = thrift("oneway", style="oneway")
COLD = [Cold("bolt", "Client", blocking=True), Cold("bolt", "AsyncClient")]
COLD_PEERS = [*(Cold(name, blocking=True) for name in ["thriftpy2", "grpcio", "anthunder"]), Cold("pycapnp")]

WIDE = {
    "async": row(
        "AsyncClient, 128 tasks",
        [
            versus(BOLT, *ASYNC_PEERS),
            versus(BOLT_DEF, *ASYNC_PEERS),
            versus(tasks("proxy", style="proxy"), *ASYNC_PEERS),
            versus(tasks("proxy, def handler", style="proxy", handler="def"), *ASYNC_PEERS),
            versus(tasks("untyped call", style="untyped"), *ASYNC_PEERS),
            versus(tasks("with_options and a proxy for each call", style="with_options"), *ASYNC_PEERS),
            versus(tasks("submit", style="submit"), *ASYNC_PEERS),
            versus(tasks("8 headers", style="headers"), *ASYNC_PEERS),
            versus(tasks("suspending", handler="suspending"), grpc("suspending", handler="suspending")),
            versus(tasks("duplex", handler="duplex"), capnp("duplex", handler="duplex")),
            versus(tasks("asyncio's loop", loop="asyncio"), floor("asyncio's loop", loop="asyncio")),
            versus(tasks("CRC", protocol=2), *ASYNC_PEERS),
            versus(tasks("TLS", tls=True), thrift_16("16 threads, TLS", tls=True)),
        ],
    ),
    "blocking": row(
        "Client, one thread",
        [
            versus(threads("invoke"), THRIFT),
            versus(threads("def handler", handler="def"), THRIFT),
            versus(threads("proxy", style="proxy"), THRIFT),
            versus(threads("untyped call", style="untyped"), THRIFT),
            versus(threads("submit", style="submit"), Python("anthunder", "blocking", blocking=True)),
            versus(threads("TLS", tls=True), thrift("TLS", tls=True)),
            versus(threads("1 MiB", body="blob"), thrift("1 MiB", body="blob")),
        ],
        callers=1,
    ),
    "oneway": row(
        "One-way messages that the server has handled, one sender",
        [
            versus(tasks("AsyncClient", style="oneway"), ONEWAY_PEER),
            versus(threads("Client", style="oneway"), ONEWAY_PEER),
        ],
        callers=1,
    ),
    "formats": row(
        "Serializers, 128 tasks against 16 threads",
        [
            versus(tasks("order, Hessian 3", body="order"), ORDER_PEER),
            versus(tasks("order, Hessian 4", body="order", dialect=4), ORDER_PEER),
            versus(tasks("order, proxy", body="order", style="proxy"), ORDER_PEER),
            versus(
                tasks("order, JSON", body="order", style="typed", serializer="json"),
                thrift_16("order, msgspec's JSON", body="order", codec="json"),
            ),
            versus(
                tasks("order, Snappy", body="order", compression="snappy"),
                thrift_16("order, msgpack, Snappy", body="order", codec="snappy"),
            ),
            versus(
                tasks("protobuf", body="message", style="typed", serializer="protobuf"),
                thrift_16("protobuf", body="message", codec="protobuf"),
            ),
            versus(tasks("raw", body="text_as_bytes", serializer="raw"), THRIFT_16),
        ],
    ),
    "shapes": row(
        "Other bodies, one call at a time",
        [
            versus(*carrying("blob 0", "empty")),
            versus(*carrying("chinese 100000", "100,000 Chinese characters")),
            versus(*carrying("emoji 100000", "100,000 characters with emoji")),
            versus(*carrying("dicts 10000", "10,000 dicts", "msgpack")),
            versus(*carrying("wide 500", "500 fields", "msgpack", style="typed")),
            versus(*carrying("deep 200", "200 levels", "msgpack", style="typed")),
            versus(tasks("1 MiB, CRC", body="blob", protocol=2), thrift("1 MiB", body="blob")),
            versus(tasks("1 MiB, TLS", body="blob", tls=True), thrift("1 MiB, TLS", body="blob", tls=True)),
        ],
        callers=1,
    ),
    "sizes": row(
        "Bytes, one call at a time",
        scaling(
            [
                carrying(f"blob {size}", f"{size:,} B")
                for size in (32 * MIB // 10**n for n in (4, 3, 2, 1, 0))
            ],
            0.1,
        ),
        callers=1,
    ),
    "objects": row(
        "Lists of small objects, one call at a time",
        scaling(
            [
                carrying(f"objects {n}", f"{n:,} objects", "msgpack", style="typed")
                for n in (1000, 10_000, 100_000)
            ],
            0.1,
        ),
        callers=1,
    ),
    "in-flight": row(
        "Calls in flight on one connection",
        scaling(
            [[each(f"{10**n:,} in flight", callers=10**n) for each in (tasks, floor)] for n in range(5)], 1
        ),
        seconds=0.4,
    ),
    "connections": row(
        "1,000 tasks over more and more connections",
        scaling(
            [[each(f"connections={10**n}", connections=10**n) for each in (tasks, floor)] for n in range(4)],
            None,
        ),
        callers=1000,
    ),
    "balancers": row(
        "Three servers, 128 tasks",
        [versus(each, FLOOR) for each in [*BALANCED.values(), *OTHER_CLUSTERS]],
    ),
    "workers": row(
        "Worker processes, 128 tasks on 16 connections",
        [
            *(versus(tasks(f"workers={n}", workers=n, connections=16), THRIFT_16) for n in (1, 2)),
            versus(COMPUTING[1], thrift_16("busy handler", handler="computing")),
            Ratio(COMPUTING[2], [COMPUTING[1]]),
        ],
    ),
    "errors": row(
        "Calls that fail",
        [
            failing("raising", "the handler raises"),
            failing("missing", "no handler"),
            Ratio(
                tasks("timeout", handler="late"), [grpc("timeout", handler="late")], "client_cpu", at_most=1
            ),
        ],
    ),
    "java": row(
        "bolt at one end and Java at the other, 128 in flight",
        [versus(Java(f"bolt as {end}", True, bolt_as=end), JAVA[0]) for end in ("client", "server")],
        seconds=0.5,
    ),
    "start": row(
        "A new process: the import, then connecting and the first call",
        [
            Ratio(COLD[0], COLD_PEERS, "import", at_most=1),
            *(Ratio(each, COLD_PEERS, "first_call", at_most=1) for each in COLD),
        ],
        body="text_as_bytes",
        callers=1,
    ),
}
