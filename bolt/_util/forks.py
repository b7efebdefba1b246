"""Makes clients and executors start afresh in a forked child."""

import os
from typing import Protocol
from weakref import WeakSet


class Forgetful(Protocol):
    def forget_parent(self) -> object:
        """Lets go of the parent's threads, loops and sockets, and returns what must not be collected."""


_watched: WeakSet[Forgetful] = WeakSet()

# Collecting these would run their clean-up, on a selector and on sockets that the parent still uses.
_inherited: list[object] = []


def watch(owner: Forgetful) -> None:
    _watched.add(owner)


def _forget_parent() -> None:
    _inherited.extend(owner.forget_parent() for owner in list(_watched))


os.register_at_fork(after_in_child=_forget_parent)
