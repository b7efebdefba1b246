"""Starts the processes of a contender on loopback."""

import json
import select
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

from bench.systems import HOST

PATIENCE = 15


class Worker:
    """A process of `bench.worker`."""

    def __init__(self, **arguments):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "bench.worker", json.dumps(arguments)],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, seconds, timed):
        print(json.dumps([seconds, timed]), file=self.process.stdin, flush=True)
        answered, _, _ = select.select([self.process.stdout], [], [], seconds + PATIENCE)
        if not (answered and (line := self.process.stdout.readline())):
            raise RuntimeError(f"A client has failed or hangs: {self.process.args[-1]}")
        return json.loads(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def wait_until_listening(server, port):
    process = psutil.Process(server.process.pid)
    deadline = time.monotonic() + PATIENCE
    while not any(each.status == "LISTEN" and each.laddr.port == port for each in process.net_connections()):
        if server.process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"A server has not started: {server.process.args[-1]}")
        time.sleep(0.05)


def cpu_seconds(*owners):
    return sum(sum(psutil.Process(owner.process.pid).cpu_times()[:2]) for owner in owners)


def resident_bytes(owner):
    return psutil.Process(owner.process.pid).memory_info().rss
