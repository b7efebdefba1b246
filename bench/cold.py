"""A new process that times its first call, with the connecting."""

import os
import sys
from importlib import import_module
from time import perf_counter

from bench import workloads


def main(system, port, manner):
    module, ports = import_module(f"bench.systems.{system}"), [int(port)]
    workload = workloads.make("text_as_bytes")
    [body] = workload.requests

    def report(start, reply):
        first_call = perf_counter() - start
        if reply != body:
            raise AssertionError("The reply differs from its request")
        print(first_call, flush=True)
        os._exit(0)

    async def call_in_a_task():
        report(perf_counter(), await (await module.connect(ports, workload))(body))

    if manner == "blocking":
        report(perf_counter(), module.connect_threads(ports, workload, 1)[0](body))
    else:
        import_module("uvloop").run(call_in_a_task())


if __name__ == "__main__":
    main(*sys.argv[1:])
