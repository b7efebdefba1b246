"""Starts the processes of a contender on loopback."""

import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import psutil
import trustme

from bench.systems import HOST

ROOT = Path(__file__).parents[1]
PATIENCE = 15

shared = contextlib.ExitStack()
"""Holds what outlives a row."""


class Worker:
    """A process of `bench.worker`."""

    def __init__(self, environment, **arguments):
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "bench.worker", json.dumps(arguments)],
            cwd=ROOT,
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def run(self, seconds, **order):
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), json.dumps({"seconds": seconds, **order}).encode() + b"\n")
        answered, _, _ = select.select([self.process.stdout], [], [], seconds + PATIENCE)
        if not (answered and (line := self.process.stdout.readline())):
            raise self._failure("A client has failed or hangs")
        return json.loads(line)

    def wait_until_listening(self, port):
        process = psutil.Process(self.process.pid)
        deadline = time.monotonic() + PATIENCE
        while not any(
            each.laddr.port == port for each in process.net_connections() if each.status == "LISTEN"
        ):
            time.sleep(0.02)
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self._failure("A server has not started")

    def _failure(self, what):
        self._log.seek(0)
        return RuntimeError(f"{what}: {self.process.args[-1]}\n{self._log.read()[-2000:]}".strip())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._log, self.process, contextlib.suppress(psutil.NoSuchProcess):
            for process in family(self):
                process.kill()


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@cache
def certificates():
    """A folder with a server's identity and the authority that vouches for it."""
    folder, authority = shared.enter_context(tempfile.TemporaryDirectory()), trustme.CA()
    authority.cert_pem.write_to_path(f"{folder}/authority.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(f"{folder}/server.pem")
    return folder


def family(owner):
    process = psutil.Process(owner.process.pid)
    return [process, *process.children(recursive=True)]


def cpu_seconds(processes):
    """From Linux's CPU clock of each process. psutil counts in ticks of 10 ms, too coarse for a round."""
    return sum(time.clock_gettime(~process.pid << 3 | 2) for process in processes)


def resident_bytes(owner):
    return psutil.Process(owner.process.pid).memory_info().rss
