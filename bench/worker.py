"""A server or client process of a Python system. It ends when its stdin closes."""

import asyncio
import importlib
import json
import os
import resource
import sys
import threading

import uvloop

from bench import load, paced, workloads

OPEN_FILES = 4096


def serve(system, workload, port, options):
    def exit_with_parent():
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    system.serve(port, workloads.make(workload), **options)


def call(system, workload, ports, callers, blocking, options):
    """Runs a pass for each line of stdin, and prints what it did. It connects for the first."""
    standard_loop = options.get("loop") == "asyncio"
    runner = asyncio.Runner(
        loop_factory=asyncio.SelectorEventLoop if standard_loop else uvloop.new_event_loop
    )
    workload = workloads.make(workload, callers)
    exchanges = [workload.exchanges(caller, callers) for caller in range(callers)]
    pairs = None

    def connect():
        if blocking:
            return system.connect_threads(ports, workload, callers, **options)
        return [runner.run(system.connect(ports, workload, **options))] * callers

    for line in sys.stdin:
        pairs = pairs or list(zip(connect(), exchanges, strict=True))
        order = json.loads(line) | {"matches": workload.matches}
        loops = paced if "rate" in order else load
        done = loops.run_threads(pairs, **order) if blocking else runner.run(loops.run_tasks(pairs, **order))
        print(json.dumps(done), flush=True)
    os._exit(0)


def main(role, system, **arguments):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    {"serve": serve, "call": call}[role](importlib.import_module(f"bench.systems.{system}"), **arguments)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
