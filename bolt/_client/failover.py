"""Whether a failed call is tried again."""

from dataclasses import dataclass, field
from enum import Enum, auto

from bolt._client.pool import Pool
from bolt._core.failures import DRAINING
from bolt.errors import BoltError, CallTimeoutError, ConnectionLostError, ProtocolError, ServerBusyError

_BUDGET_SHARE = 0.2
_BUDGET_BURST = 1000.0


class Remedy(Enum):
    NONE = auto()
    MOVE = auto()
    """It met a connection that was closing, and never ran. That is no attempt, and costs nothing."""
    RETRY = auto()
    RETRY_ELSEWHERE = auto()
    """Asking a busy server again would only add to its load."""


def remedy_for(error: BoltError, idempotent: bool) -> Remedy:
    if error.may_have_run and not idempotent:
        return Remedy.NONE
    if isinstance(error, ServerBusyError):
        return Remedy.MOVE if error.message.endswith(DRAINING) else Remedy.RETRY_ELSEWHERE
    if isinstance(error, ConnectionLostError | ProtocolError):
        return Remedy.RETRY if error.may_have_run else Remedy.MOVE
    return Remedy.RETRY if isinstance(error, CallTimeoutError) else Remedy.NONE


@dataclass(slots=True)
class History:
    """What has happened to a call that could not simply be sent and answered."""

    chosen: Pool | None = None
    """The pool that it is on its way to, or waits in."""
    waited: bool = False
    tried: set[Pool] = field(default_factory=set)
    failed_dials: int = 0
    retries: int = 0


class RetryBudget:
    """Allows a burst of retries, and beyond it a fifth of all calls, so that they cannot swamp a cluster."""

    def __init__(self) -> None:
        self._tokens = _BUDGET_BURST
        self._calls = 0
        self.spent = 0

    def spend(self, calls: int) -> bool:
        """`calls` is the count of all calls so far."""
        self._tokens = min(_BUDGET_BURST, self._tokens + (calls - self._calls) * _BUDGET_SHARE)
        self._calls = calls
        if self._tokens < 1:
            return False
        self._tokens -= 1
        self.spent += 1
        return True
