"""The business executor: the bounded thread pool on which `def` handlers run."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context
from threading import Lock, Thread, current_thread
from time import monotonic
from typing import Any, TypeVar

from bolt._util import forks
from bolt._waiters import Bell
from bolt.limits import require_count, require_positive

T = TypeVar("T")

_IDLE_SECONDS = 60.0
_LOANS_SKIPPED = 16  # After one that was in vain, as the jobs block or take long.


class Job:
    """What the pool runs. A request is one by its shape, as a compiled class cannot inherit from this."""

    received_at: float
    timeout = float("inf")

    def run(self) -> None:
        """Does the work. Never raises."""

    def deliver(self) -> None:
        """Passes the outcome on, once the job no longer counts against the pool. Never raises."""

    def on_loop(self, callback: Callable[[], None]) -> None:
        """Has the thread that takes the outcome run `callback`. If there is none, runs it here."""
        callback()


class Executor:
    """A pool of up to `threads` threads, started on demand, behind a queue of `queue` requests.

    A request is refused when the queue is full, or when the oldest one in it has waited for `max_wait`
    seconds or for a quarter of the newcomer's timeout. So a deep queue absorbs a burst of quick calls,
    while an overloaded pool does not spend itself on calls that are about to expire.
    """

    def __init__(self, threads: int = 32, queue: int = 20_000, *, max_wait: float = 1.0) -> None:
        require_count("threads", threads)
        require_positive("max_wait", max_wait)
        if queue < 0:
            raise ValueError(f"queue must be 0 or more, not {queue!r}")
        self.threads = threads
        self.queue = queue
        self.max_wait = max_wait
        self._capacity = threads + queue
        self.forget_parent()
        forks.watch(self)

    def forget_parent(self) -> None:
        """Starts with no threads and no jobs, as a forked child must."""
        self._jobs: deque[Job] = deque()
        self._unfinished: deque[None] = deque()  # A counter that threads can change without a lock.
        self._lock = Lock()
        self._workers: set[Thread] = set()
        self._sleepers: dict[Thread, Bell] = {}
        self._leaving: set[Thread] = set()
        self._waking = self._spreading = False
        self._loans_to_skip = 0

    @property
    def queued(self) -> int:
        """The requests that wait for a thread."""
        return max(0, len(self._unfinished) - self.threads)

    @property
    def running(self) -> int:
        """The requests that have a thread."""
        return min(len(self._unfinished), self.threads)

    def offer_all(self, jobs: list[Job], at_leisure: bool = False) -> list[tuple[Job, str]]:
        """Queues the jobs, except for those that it returns, each with the reason.

        A caller that is `at_leisure` has nothing to do but wait for them, and lends the GIL to an idle pool.
        """
        load = len(self._unfinished)
        if self._jobs or load + len(jobs) > self._capacity:
            return [(job, reason) for job in jobs if (reason := self._offer(job))]
        self._unfinished.extend([None] * len(jobs))
        self._jobs.extend(jobs)
        self._loans_to_skip -= 1
        if load or not at_leisure or self._loans_to_skip >= 0:
            self._wake()
        elif (bell := self._summon(spreading=False)) and not bell.lend(_loan_microseconds(len(jobs))):
            self._loans_to_skip = _LOANS_SKIPPED
        return []

    def _offer(self, job: Job) -> str | None:
        load = len(self._unfinished)
        if load >= self.threads:
            if load >= self._capacity:
                return f"its executor is full (threads={self.threads}, queue={self.queue})"
            try:
                waited = job.received_at - self._jobs[0].received_at
            except IndexError:
                waited = 0.0
            if waited > self.max_wait or waited * 4 > job.timeout:
                return f"the wait in its executor's queue has reached {waited:.3f} s"
        self.add(job)
        return None

    def add(self, job: Job) -> None:
        """Queues a job whose like are bounded by other means."""
        self._unfinished.append(None)
        self._jobs.append(job)
        if not self._waking:
            self._wake()

    def call(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Runs a function on the pool, whatever its load."""
        job = _Function(function, arguments)
        self.add(job)
        return job.future

    def release_threads(self, timeout: float = 0) -> None:
        """Ends each thread as soon as it finds no work, and waits that long. New work starts new ones."""
        with self._lock:
            workers = self._workers - {current_thread()}
            self._leaving |= self._workers
            while self._sleepers:
                self._sleepers.popitem()[1].ring()
        deadline = monotonic() + timeout
        for worker in workers:
            worker.join(max(0, deadline - monotonic()))

    def _spread(self) -> None:
        if self._jobs and not self._waking:
            self._wake(spreading=True)

    def _wake(self, *, spreading: bool = False) -> None:
        if bell := self._summon(spreading):
            bell.ring()

    def _summon(self, spreading: bool) -> Bell | None:
        """Unless a worker is on its way, starts one or returns the bell of one that sleeps."""
        with self._lock:
            if self._waking:
                return None
            self._spreading = spreading
            if self._sleepers:
                self._waking = True
                return self._sleepers.popitem()[1]
            if len(self._workers) < self.threads:
                worker = Thread(target=self._work, name="bolt-executor", daemon=True)
                self._waking = True
                try:
                    worker.start()
                except RuntimeError:  # The system has no more threads, so the ones that run must do.
                    self._waking = False
                else:
                    self._workers.add(worker)
        return None

    def _work(self) -> None:
        worker, bell = current_thread(), Bell()
        self._waking = False
        self._drain()
        while self._sleep(worker, bell):
            self._drain()

    def _drain(self) -> None:
        # Quick jobs run in a batch on one thread. Should one block, the next thread in line for the GIL must
        # wake a worker for the rest. At first that is the loop, which comes for the results anyway. Once jobs
        # have been seen to block, each worker wakes the next.
        jobs, finish, spreading, relieved = self._jobs, self._unfinished.pop, self._spreading, False
        while jobs:
            try:
                job = jobs.popleft()
            except IndexError:
                return
            if not relieved and jobs:
                if spreading:
                    self._spread()
                else:
                    relieved = True
                    job.on_loop(self._spread)
            job.run()
            finish()
            job.deliver()

    def _sleep(self, worker: Thread, bell: Bell) -> bool:
        """Waits for work, and says whether this thread is to go on."""
        with self._lock:
            if self._jobs:
                return True
            if worker in self._leaving:
                self._leaving.remove(worker)
                self._workers.remove(worker)
                return False
            self._sleepers[worker] = bell
        while not bell.wait(_IDLE_SECONDS):
            with self._lock:
                if self._sleepers.pop(worker, None):
                    self._leaving.add(worker)
                    return True
        self._waking = False
        return True


def _loan_microseconds(jobs: int) -> int:
    """Enough for a wake-up and quick handlers, and little to lose if one of them blocks."""
    return min(80 + 3 * jobs, 300)


class _Function(Job):
    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.received_at = monotonic()
        self.future: Future[Any] = Future()
        self._function, self._arguments = function, arguments

    def run(self) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                self.future.set_result(Context().run(self._function, *self._arguments))
            except BaseException as error:
                self.future.set_exception(error)
