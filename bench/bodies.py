"""What the calls carry. The Java peer's `bench.EchoClient` has the same bodies under the same names.

Each caller has a body of its own, so a reply that reaches the wrong one is noticed, and hashing spreads them.
"""

import random


def text(caller=0):
    return f"{caller:0128}"


def text_as_bytes(caller=0):
    return text(caller).encode()


def blob(caller=0):
    return random.Random(caller).randbytes(1 << 20)


def order(caller=0):
    from tests.peers.demo import sample_order  # Imports bolt, which the peers' processes do without.

    sample = sample_order(10)
    sample.id += caller
    return sample
