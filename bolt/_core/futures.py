"""The futures that `submit` returns. Cancelling one abandons its call."""

import asyncio
import concurrent.futures
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bolt._core.engine import Call


class CallFuture(asyncio.Future[Any]):
    __slots__ = ("_call",)

    def __init__(self, call: "Call") -> None:
        super().__init__()
        self._call: Call | None = call

    def cancel(self, msg: Any = None) -> bool:
        if self._call is not None:
            self._call.abandon()
        return super().cancel(msg)

    def settle(self, result: Any, error: BaseException | None) -> None:
        self._call = None
        if self.done() or self.get_loop().is_closed():
            return
        if error is None:
            self.set_result(result)
        else:
            self.set_exception(error)


class ThreadCallFuture(concurrent.futures.Future[Any]):
    """Settled on a pool, so that its callbacks may block and may make calls."""

    def __init__(self, call: "Call", run_on_pool: Callable[[Callable[[], None]], None]) -> None:
        super().__init__()
        self._call: Call | None = call
        self._run_on_pool = run_on_pool

    def cancel(self) -> bool:
        cancelled = super().cancel()
        call, self._call = self._call, None
        if cancelled and call is not None:
            call.abandon()
            self.set_running_or_notify_cancel()
        return cancelled

    def settle(self, result: Any, error: BaseException | None) -> None:
        self._run_on_pool(lambda: self._set_outcome(result, error))

    def _set_outcome(self, result: Any, error: BaseException | None) -> None:
        with suppress(concurrent.futures.InvalidStateError):  # It was cancelled meanwhile.
            if error is None:
                self.set_result(result)
            else:
                self.set_exception(error)
            self._call = None
