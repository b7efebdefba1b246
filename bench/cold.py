"""A new process that times its import of a library, and then its first call, with the connecting."""

import os
import sys
from importlib import import_module
from time import perf_counter


def main(library, system, port, manner):
    start = perf_counter()
    import_module(library)
    imported = perf_counter() - start
    module, ports, body = import_module(f"bench.systems.{system}"), [int(port)], b"0" * 128

    def report(start, reply):
        first_call = perf_counter() - start
        if reply != body:
            raise AssertionError("The reply differs from its request")
        print(imported, first_call, flush=True)
        os._exit(0)

    async def call_in_a_task():
        report(perf_counter(), await (await module.connect(ports, body))(body))

    if manner == "blocking":
        report(perf_counter(), module.connect_threads(ports, body, 1)[0](body))
    else:
        import_module("uvloop").run(call_in_a_task())


if __name__ == "__main__":
    main(*sys.argv[1:])
