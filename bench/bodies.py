"""What the calls carry. The Java peer's `bench.EchoClient` has the same bodies under the same names."""

import random


def text():
    return "x" * 128


def text_as_bytes():
    return text().encode()


def blob():
    return random.Random(0).randbytes(1 << 20)


def order():
    from tests.peers.demo import sample_order  # Imports bolt, which the peers' processes do without.

    return sample_order(10)
