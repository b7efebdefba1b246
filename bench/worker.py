"""A server or client process of a Python system. It ends when its stdin closes."""

import asyncio
import importlib
import json
import os
import sys
import threading

import uvloop

from bench import bodies, load


def serve(system, make_body, port, options):
    def exit_with_parent():
        sys.stdin.read()
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    system.serve(port, make_body(), **options)


def call(system, make_body, ports, callers, blocking, options):
    """Runs a pass for each line of stdin, and prints what it did."""
    runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
    if blocking:
        calls = system.connect_threads(ports, make_body(), callers, **options)
    else:
        calls = [runner.run(system.connect(ports, make_body(), **options))] * callers
    pairs = [(function, make_body(number)) for number, function in enumerate(calls)]
    for line in sys.stdin:
        arguments = pairs, *json.loads(line)
        done = load.run_threads(*arguments) if blocking else runner.run(load.run_tasks(*arguments))
        print(json.dumps(done), flush=True)
    os._exit(0)


def main(role, system, body, **arguments):
    module = importlib.import_module(f"bench.systems.{system}")
    {"serve": serve, "call": call}[role](module, getattr(bodies, body), **arguments)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
