"""A server or client process of a Python system. It ends when its stdin closes."""

import asyncio
import importlib
import json
import os
import resource
import sys
import threading

import uvloop

from bench import bodies, load, paced

OPEN_FILES = 4096


def serve(system, body, port, options):
    def exit_with_parent():
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    system.serve(port, bodies.make(body), **options)


def call(system, body, ports, callers, blocking, options):
    """Runs a pass for each line of stdin, and prints what it did. It connects for the first."""
    standard_loop = options.get("loop") == "asyncio"
    runner = asyncio.Runner(
        loop_factory=asyncio.SelectorEventLoop if standard_loop else uvloop.new_event_loop
    )
    own_bodies = [bodies.make(body, number) for number in range(callers)]
    pairs = None

    def connect():
        if blocking:
            return system.connect_threads(ports, own_bodies[0], callers, **options)
        return [runner.run(system.connect(ports, own_bodies[0], **options))] * callers

    for line in sys.stdin:
        pairs = pairs or list(zip(connect(), own_bodies, strict=True))
        order = json.loads(line)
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
