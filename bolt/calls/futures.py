"""The futures that `submit` returns. Cancelling one abandons its call."""

import asyncio
import concurrent.futures
from contextlib import suppress
from typing import Any

from bolt._endpoint.executor import Executor, Job
from bolt.calls._call import Call


class CallFuture(asyncio.Future[Any]):
    __slots__ = ("_call",)

    def __init__(self, call: Call) -> None:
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


class ThreadCallFuture(concurrent.futures.Future[Any], Job):
    """Settled on a pool, so that its callbacks may block and may make calls."""

    def __init__(self, call: Call, completions: Executor) -> None:
        super().__init__()
        self._call: Call | None = call
        self._completions = completions
        self._outcome: tuple[Any, BaseException | None] = None, None
        self.received_at = call.started

    def cancel(self) -> bool:
        cancelled = super().cancel()
        call, self._call = self._call, None
        if cancelled and call is not None:
            call.abandon()
            self.set_running_or_notify_cancel()
        return cancelled

    def settle(self, result: Any, error: BaseException | None) -> None:
        self._outcome = result, error
        self._completions.add(self)

    def run(self) -> None:
        result, error = self._outcome
        with suppress(concurrent.futures.InvalidStateError):  # It was cancelled meanwhile.
            if error is None:
                self.set_result(result)
            else:
                self.set_exception(error)
            self._call = None
