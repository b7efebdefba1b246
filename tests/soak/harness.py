"""Child processes, gauges and checks."""

import asyncio
import gc
import json
import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

KIB, MIB = 1 << 10, 1 << 20


class Verdict:
    def __init__(self):
        self.failures = 0

    def check(self, holds, text):
        self.failures += not holds
        print(f"  {'ok' if holds else 'FAILED':6} {text}", flush=True)


@contextmanager
def child(module, **settings):
    """Runs a module of this package until its stdin closes. Gives a function that reads its next report."""
    command = [sys.executable, "-m", f"tests.soak.{module}", json.dumps(settings)]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask():
            process.stdin.write(b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        try:
            yield ask
        finally:
            process.kill()


async def answer_parent(report):
    """The child's side. It ends with its parent, however that ends."""
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(report()), flush=True)
    os._exit(0)


def allow_many_files():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def gauges():
    """What a leak would move. Compiled code that miscounts references mostly does so on the constants."""
    gc.collect()
    process, heap = psutil.Process(), psutil.heap_info()
    resident = process.memory_info().rss
    psutil.heap_trim()  # Each thread's arena keeps the free pages of its largest burst, which is no leak.
    return {
        "resident bytes": resident,
        "trimmed resident bytes": process.memory_info().rss,
        "malloc bytes in use": heap.heap_used + heap.mmap_used,
        "allocated blocks": sys.getallocatedblocks(),
        "references to constants": sum(map(sys.getrefcount, (None, True, False, b"", "", ()))),
        "open files": process.num_fds(),
    }
