"""Programs that fork, get Ctrl-C or just end. Run one as `python -m tests.engine.programs NAME ADDRESS`."""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import bolt
import bolt.testing

LARGE = 16_000_000


@bolt.service("programs.Desk")
class Desk:
    def __init__(self):
        self.holding, self.released = asyncio.Event(), asyncio.Event()
        self.sizes = []

    async def peer(self) -> str:
        return bolt.context().peer

    async def hold(self) -> str:
        self.holding.set()
        await self.released.wait()
        return bolt.context().peer

    async def held(self) -> None:
        await self.holding.wait()

    async def release(self) -> None:
        self.released.set()

    async def weigh(self, data: bytes) -> int:
        self.sizes.append(len(data))
        return len(data)


def say(text):
    print(text, flush=True)


def wait_for(child):
    assert os.waitpid(child, 0)[1] == 0


def fork_with_calls_in_flight():
    parent, future, pool = desk.peer(), desk.hold.submit(), ThreadPoolExecutor(1)
    blocked = pool.submit(desk.hold)
    desk.held()
    for ending in client.close, gc.collect:
        if not (child := os.fork()):
            gc.collect()
            assert desk.peer.submit().result() == desk.peer() != parent
            ending()
            return
        assert desk.peer() == parent
        wait_for(child)
    desk.release()
    assert future.result() == blocked.result() == desk.peer.submit().result() == parent


def fork_without_a_call_in_the_child():
    parent = desk.peer()
    if child := os.fork():
        wait_for(child)
        assert desk.peer.submit().result() == parent


def peer_of_worker(_):
    return os.getpid(), desk.peer()


def process_pool():
    parent = desk.peer()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        peers = dict(pool.map(peer_of_worker, range(20), chunksize=1))
    assert len({parent, *peers.values()}) == 1 + len(peers)
    assert desk.peer() == parent


def fork_in_a_handler():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        with bolt.testing.context(timeout=0):
            pool.submit(os.getpid).result()
        assert pool.submit(peer_of_worker, None).result()[1] != desk.peer()


def fork_from_a_running_loop():
    async def in_child(parent):
        gc.collect()
        async with async_client:
            assert await async_client.proxy(Desk).peer() != parent

    async def in_parent():
        parent = await async_client.proxy(Desk).peer()
        future = async_client.method(Desk.hold).submit()
        child = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(in_child(parent)))
        child.start()
        child.join()
        assert child.exitcode == 0
        await async_client.proxy(Desk).release()
        assert await future == parent

    asyncio.run(in_parent())


def interrupted(call):
    try:
        say("ready")
        call()
    except KeyboardInterrupt:
        say("interrupted")


def interrupt_a_call():
    before = desk.peer()
    interrupted(desk.hold)
    assert desk.peer() == before


def interrupt_a_call_that_another_thread_reads_for():
    with ThreadPoolExecutor(1) as pool:
        blocked = pool.submit(desk.hold)
        desk.held()
        interrupted(desk.hold)
        desk.release()
        assert blocked.result() == desk.peer()


def interrupt_a_half_written_frame():
    before = desk.peer()
    say("connected")
    input()
    interrupted(lambda: desk.weigh(bytes(LARGE)))
    assert desk.peer() == before


def interrupt_connecting():
    dialling = bolt.Client(sys.argv[2], ssl=True, timeout=3600)
    interrupted(dialling.connect)
    interrupted(dialling.ping)


def interrupts_at_any_moment():
    def keep_calling(n):  # Apart, as CPython 3.13.0 lets an interrupt at a loop's end escape its `with`.
        for _ in range(1000):
            futures.append((n, desk.weigh.submit(bytes(n))))
            assert desk.weigh(bytes(n * 1000)) == n * 1000

    before, futures = desk.peer(), []
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for n in range(400):
        with suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, (n + 1) * 2e-6)
            keep_calling(n)
    assert all(future.result(20) == n for n, future in futures)
    assert desk.peer() == before


def die_of_an_interrupt():
    desk.hold()


def close_in_a_signal_handler():
    signal.signal(signal.SIGINT, lambda *_: client.close())
    try:
        desk.hold()
    except bolt.ConnectionLostError:
        say("closed")


def serve_until_interrupted():
    server = bolt.Server("127.0.0.1:0")
    server.add(Desk())
    server.on_start(lambda: say(server.address))
    server.run()


def end_with_work_outstanding():
    client.handler("java.lang.String")(lambda _: say("handling") or time.sleep(3600))
    desk.hold.submit()
    input()


def end_after_a_one_way_call():
    desk.weigh.oneway(bytes(LARGE))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts without it.
    client, async_client = bolt.Client(sys.argv[2], timeout=60), bolt.AsyncClient(sys.argv[2], timeout=60)
    desk = client.proxy(Desk)
    globals()[sys.argv[1]]()
