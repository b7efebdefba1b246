"""Makes a client start afresh in a forked child."""

import os
from typing import Any, Protocol, cast
from weakref import WeakSet

from bolt.dispatch._context import current


class Forgetful(Protocol):
    def forget_parent(self) -> object:
        """Lets go of the parent's loops and sockets, and returns them."""


_watched: WeakSet[Forgetful] = WeakSet()

# Collecting these would run their clean-up, on a selector and on sockets that the parent still uses.
_inherited: list[object] = []


def watch(sessions: Forgetful) -> None:
    _watched.add(sessions)


def _forget_parent() -> None:
    _inherited.extend(sessions.forget_parent() for sessions in _watched)
    # A process pool forks in whichever handler first uses it, and its workers outlive that deadline.
    current.set(cast(Any, None))


os.register_at_fork(after_in_child=_forget_parent)
