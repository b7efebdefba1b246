"""Runs a server as several supervised processes."""

import os
import select
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from bolt._util.log import log, printable
from bolt.errors import BoltError

Serve = Callable[[Callable[[], None]], None]

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_SIGNALS = (*_STOP_SIGNALS, signal.SIGCHLD)
_FIRST_DELAY = 0.1
_LONGEST_DELAY = 10.0
_LONGEST_REPORT = 2000  # What one datagram holds on every system.


def supervise(
    count: int,
    serve: Serve,
    *,
    stop_timeout: float,
    while_serving: Callable[[], AbstractContextManager[object]] | None = None,
    listeners: Sequence[socket.socket] = (),
    stop_request: socket.socket | None = None,
) -> None:
    """Keeps `count` forked workers running until SIGTERM or SIGINT. A second signal kills them at once.

    Call it from the main thread, with no event loop running.

    Args:
        count: How many workers to keep.
        serve: Runs in each worker. It calls its argument once it accepts connections, and returns after
            draining on SIGTERM. It should leave SIGINT alone, which a terminal sends to every process.
        stop_timeout: The seconds that a process has to exit once it is told to, before it is killed.
        while_serving: Entered when all the workers are ready, and exited before they are told to stop. It
            gets a process of its own, so it may start threads, and no worker's death interrupts it.
        listeners: The sockets that workers inherit. The supervisor closes its copies before it stops the
            workers, or they would go on taking connections that nobody accepts.
        stop_request: Stops the server by becoming readable. That does not count as a signal.

    Raises:
        BoltError: A worker or `while_serving` failed while the server was starting.
    """
    if count < 1:
        raise ValueError(f"The number of workers must be at least 1, not {count!r}")
    workers = [_Child(f"Worker {number}", serve) for number in range(1, count + 1)]
    publishers = [_Child("The publisher", partial(_hold, while_serving))] if while_serving else []
    with _Family([*workers, *publishers], stop_timeout, stop_request) as family:
        if family.start(workers) and family.start(publishers):
            log.info("All %d workers are serving", count)
            family.keep_running()
        family.stop(publishers)
        for listener in listeners:
            listener.close()
        family.stop(workers)
        if family.start_failure:
            raise BoltError(family.start_failure)


def _hold(context: Callable[[], AbstractContextManager[object]], ready: Callable[[], None]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    with context():
        ready()
        signal.sigwait([signal.SIGTERM])


@dataclass
class _Child:
    """A place in the family, which one process after another fills."""

    name: str
    main: Serve
    pid: int | None = None
    has_started: bool = False
    ready_at: float | None = None
    ending: str = ""  # How its last process ended.
    error: str = ""  # The exception that it reported, if any.
    restart_at: float | None = None
    delay: float = _FIRST_DELAY

    def send(self, signum: int) -> None:
        # A pid cannot be reused until it is reaped, and then it is None here.
        if self.pid:
            os.kill(self.pid, signum)


class _Family(ExitStack):
    """The supervisor's side: one thread that sleeps until a signal, a report or a deadline."""

    def __init__(
        self, children: Sequence[_Child], stop_timeout: float, stop_request: socket.socket | None
    ) -> None:
        super().__init__()
        self.start_failure = ""
        self._children = children
        self._stop_timeout = stop_timeout
        self._stop_signals = 0
        self._stop_request, self._stop_requested = stop_request, False
        with ExitStack() as stack:
            self._signals, self._signal_writer = map(stack.enter_context, socket.socketpair())
            self._reports, self._reporter = map(
                stack.enter_context, socket.socketpair(type=socket.SOCK_DGRAM)
            )
            # Nothing is ever sent on this pair. Children read its end of file when the supervisor is gone.
            self._lifeline, self._anchor = map(stack.enter_context, socket.socketpair())
            for end in (self._signals, self._signal_writer, self._reports):
                end.setblocking(False)
            for end in (self._lifeline, self._reporter):
                end.setblocking(True)  # Whatever the program's default timeout is.
            for signum in _SIGNALS:
                stack.callback(signal.signal, signum, signal.signal(signum, _do_nothing))
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(self._signal_writer.fileno()))
            stack.callback(self._kill, children)
            self.push(stack.pop_all())

    def start(self, group: Sequence[_Child]) -> bool:
        """Returns True once all of `group` have been ready, or False if the server must stop instead."""
        for child in group:
            self._fork(child)
        while not self._must_stop and not all(child.ready_at for child in group):
            self._step()
        for child in group:
            child.has_started = True
        return not self._must_stop

    def keep_running(self) -> None:
        while not self._must_stop:
            self._step()

    def stop(self, group: Sequence[_Child]) -> None:
        for child in group:
            child.send(signal.SIGTERM)
        deadline = time.monotonic() + self._stop_timeout
        while any(child.pid for child in group) and self._stop_signals < 2 and time.monotonic() < deadline:
            self._wait(deadline)
        for child in group:
            if child.pid:
                log.warning("%s (pid %d) has not stopped, and will be killed", child.name, child.pid)
        self._kill(group)

    @property
    def _must_stop(self) -> bool:
        return bool(self._stop_signals or self._stop_requested or self.start_failure)

    def _step(self) -> None:
        restarts = [child.restart_at for child in self._children if child.restart_at]
        for child in self._wait(min(restarts, default=None)):
            self._on_death(child)
        for child in self._children:
            if child.restart_at and child.restart_at <= time.monotonic() and not self._must_stop:
                self._fork(child)

    def _on_death(self, child: _Child) -> None:
        if self._must_stop:
            return
        cause = child.error or child.ending
        if not child.has_started:
            self.start_failure = f"{child.name} failed while the server was starting: {cause}"
            return
        now = time.monotonic()
        if child.ready_at and now - child.ready_at > _LONGEST_DELAY:
            child.delay = _FIRST_DELAY
        log.error(
            "%s has ended (%s), and will be replaced in %.1f s", child.name, printable(cause), child.delay
        )
        child.restart_at = now + child.delay
        child.delay = min(2 * child.delay, _LONGEST_DELAY)

    def _wait(self, deadline: float | None) -> list[_Child]:
        """Sleeps until something happens, takes note of it, and returns the children that have died."""
        poller = select.poll()
        poller.register(self._signals, select.POLLIN)
        poller.register(self._reports, select.POLLIN)
        request = None if self._stop_requested else self._stop_request
        if request:
            poller.register(request, select.POLLIN)
        wait = None if deadline is None else 1000 * min(max(deadline - time.monotonic(), 0), 3600)
        readable = dict(poller.poll(wait))
        if request and request.fileno() in readable:
            self._stop_requested = True
        for signums in _received(self._signals):
            self._stop_signals += sum(signum in _STOP_SIGNALS for signum in signums)
        living = {child.pid: child for child in self._children if child.pid}
        dead = [child for pid, child in living.items() if _reap(child, pid)]
        # Reports are read last, so that none is missed from a child that has just died.
        for report in _received(self._reports):
            pid, _, error = report.decode(errors="replace").partition(" ")
            if (child := living.get(int(pid))) and error:
                child.error = error
            elif child:
                child.ready_at = time.monotonic()
        return dead

    def _kill(self, group: Sequence[_Child]) -> None:
        for child in group:
            child.send(signal.SIGKILL)
        for child in group:
            if child.pid:
                os.waitpid(child.pid, 0)
                child.pid = None

    def _fork(self, child: _Child) -> None:
        child.ready_at = child.restart_at = None
        child.error = ""
        _flush_output()
        try:
            # A signal must not reach the new process while it still has the supervisor's handlers.
            with _blocked(_SIGNALS):
                child.pid = os.fork()
                if not child.pid:
                    self._run_child(child)
        except OSError as error:
            child.ending = f"cannot fork: {error}"
            self._on_death(child)

    # The rest runs in the children.

    def _run_child(self, child: _Child) -> NoReturn:
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for end in (self._signals, self._signal_writer, self._reports, self._anchor):
                end.close()
            threading.Thread(target=self._follow_supervisor, name="bolt-lifeline", daemon=True).start()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            child.main(self._report)
            status = 0
        except BaseException as error:
            log.exception("%s failed", child.name)
            self._report("".join(traceback.format_exception_only(error)).strip())
        finally:
            _flush_output()
            os._exit(status)  # The stack above, and the exit handlers, are the supervisor's.

    def _report(self, error: str = "") -> None:
        """Tells the supervisor that this process is ready, or why it has failed."""
        with suppress(OSError):
            self._reporter.send(f"{os.getpid()} {error}".encode(errors="replace")[:_LONGEST_REPORT])

    def _follow_supervisor(self) -> None:
        """Does to this process what the supervisor would have, if that dies first."""
        self._lifeline.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(self._stop_timeout)
        os.kill(os.getpid(), signal.SIGKILL)


def _reap(child: _Child, pid: int) -> bool:
    reaped, status = os.waitpid(pid, os.WNOHANG)
    if reaped:
        code = os.waitstatus_to_exitcode(status)
        child.pid = None
        child.ending = f"exit status {code}" if code >= 0 else f"signal {-code}"
    return bool(reaped)


def _received(end: socket.socket) -> Iterator[bytes]:
    with suppress(BlockingIOError):
        while True:
            yield end.recv(_LONGEST_REPORT)


@contextmanager
def _blocked(signums: Sequence[int]) -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signums)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):  # It may be None, closed or a broken pipe.
            stream.flush()


def _do_nothing(signum: int, frame: object) -> None:
    """Signals are read from the wake-up socket, but only those that have a handler are written to it."""
