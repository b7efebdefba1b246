"""What a row is, and the contenders that several groups of rows share."""

from dataclasses import dataclass

from bench.contenders import Python
from bench.java import Java
from bench.targets import label


@dataclass(frozen=True)
class Row:
    """A workload from `bench.workloads`, with its targets. `beside` has contenders that no target names."""

    title: str
    targets: list
    workload: str = "text"
    callers: int = 128
    rounds: int = 5
    seconds: float = 0.6
    latencies: bool = False
    beside: tuple = ()

    @property
    def contenders(self):
        named = [each for target in self.targets for each in [target.of, *target.over]]
        return list({label(each): each for each in [*named, *self.beside]}.values())


BOLT = Python("bolt")
BOLT_DEF = Python("bolt", "def handler", {"handler": "def"})

SOFABOLT = Java("SOFABolt, I/O thread", "SofaBolt", on_io_thread=True)
SOFABOLT_POOL = Java("SOFABolt, pool", "SofaBolt", on_io_thread=False)
SOFARPC = Java("SOFARPC, I/O thread", "SofaRpc", on_io_thread=True)
JAVA = [SOFABOLT, SOFABOLT_POOL, SOFARPC]
# Each of the three ways to run grpcio is its fastest on some row.
GRPC = Python("grpcio", "asyncio")
GRPC_LONE = Python("grpcio", "blocking client", blocking=True)
GRPC_BULK = Python("grpcio", "threads", {"handler": "def"}, blocking=True)
THRIFT = Python("thriftpy2", blocking=True)
CAPNP = Python("pycapnp")
ANTHUNDER, ANTHUNDER_LONE = Python("anthunder"), Python("anthunder", "blocking", blocking=True)
FLOOR = Python("floor")
