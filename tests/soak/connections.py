"""Many connections on one server, each of which makes a call, idles, and makes another."""

import socket
import time
from contextlib import ExitStack

from bolt import hessian
from bolt._codec import decode_frame, encode_frame
from tests.soak.harness import KIB, MIB, allow_many_files, child
from tests.support import PATIENCE, request, until_blocking

MOST_FOR_A_SERVER, MOST_FOR_A_CONNECTION = 40 * MIB, 16 * KIB


def call_all(sockets, first_number):
    """Returns how many got their own reply."""
    texts = [str(first_number + index).ljust(128) for index in range(len(sockets))]
    for sock, text in zip(sockets, texts, strict=True):
        sock.sendall(encode_frame(request(1, text, timeout=PATIENCE * 1000)))
    return sum(read_reply(sock) == text for sock, text in zip(sockets, texts, strict=True))


def read_reply(sock):
    data = b""
    while more := sock.recv(4096):
        if decoded := decode_frame(data := data + more):
            return hessian.loads(decoded[0].body)
    return None


def run(settings, verdict):
    count = settings.connections
    allow_many_files()
    with child("server", calls=2 * count) as ask:
        before = ask()
        host, port = before["addresses"]["tcp"].split(":")
        with ExitStack() as stack:
            sockets = [
                stack.enter_context(socket.create_connection((host, int(port)), PATIENCE))
                for _ in range(count)
            ]
            answered = call_all(sockets, 0)
            time.sleep(1)
            idle = ask()
            answered += call_all(sockets, count)
        until_blocking(lambda: not ask()["connections"])
        files = ask()["gauges"]["open files"] - before["gauges"]["open files"]

    base = before["gauges"]["resident bytes"]
    each = (idle["gauges"]["resident bytes"] - before["gauges"]["trimmed resident bytes"]) / count
    verdict.check(idle["connections"] == count, f"{idle['connections']:,} connections were open at once")
    verdict.check(answered == 2 * count, f"{answered:,} of {2 * count:,} calls got their own reply")
    verdict.check(base < MOST_FOR_A_SERVER, f"the server took {base / MIB:.1f} MiB without them")
    verdict.check(each < MOST_FOR_A_CONNECTION, f"an idle connection took {each / KIB:.1f} KiB")
    verdict.check(files <= 1, f"{files} more files were open afterwards")  # libuv keeps one in reserve.
