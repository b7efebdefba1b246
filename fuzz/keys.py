"""Map keys that are slow to insert."""

import sys
from itertools import accumulate, islice

from bolt.hessian import dumps


def crowded(count):
    """Ints with different hashes, most of which a dict can place only after a long run of taken slots."""
    size = 1 << count.bit_length()
    run = list(accumulate(range(size * 2 // 5), lambda slot, _: (5 * slot + 1) % size, initial=1))
    taken = set(run)

    def ends_in_the_run(key):
        slot = key % size
        while key and slot in taken:
            key >>= 5
            slot = (5 * slot + 1 + key) % size
        return slot in taken

    return run + list(islice(filter(ends_in_the_run, range(size, sys.maxsize)), size // 5))


def as_map(keys):
    return b"M" + b"".join(dumps(key) + b"N" for key in keys) + b"z"
