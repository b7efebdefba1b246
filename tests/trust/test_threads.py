"""The transport in which callers' threads do their own I/O."""

import asyncio
import gc
import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import bolt
from bolt.testing import serve
from tests.fault_proxy import FaultProxy
from tests.support import (
    ONEWAY,
    PATIENCE,
    STRING,
    HandServer,
    blocking_client,
    reply,
    request,
    server_with,
    until,
    until_blocking,
)


class Interrupt(BaseException):
    """Stands for KeyboardInterrupt, which would end the test run."""


@contextmanager
def interrupts():
    """Signals the main thread often. The first signal after `armed.append` raises."""
    armed, done, pauses = [], threading.Event(), random.Random(1)

    def handle(*_):
        if armed:
            armed.clear()
            raise Interrupt

    def fire():
        while not done.wait(pauses.uniform(0, 0.002)):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, handle)
    thread = threading.Thread(target=fire)
    thread.start()
    try:
        yield armed
    finally:
        done.set()
        thread.join()
        signal.signal(signal.SIGUSR1, previous)


def test_an_interrupt_never_damages_the_stream(contexts):
    server_context, client_context = contexts
    server, source = server_with(ssl=server_context), random.Random(2)
    server.handler("[B")(bytes)
    with (
        serve(server=server),
        bolt.Client(server.address, ssl=client_context, timeout=10) as client,
        interrupts() as armed,
    ):
        interrupted = 0
        while interrupted < 60:
            body = source.randbytes(source.choice([10, 50_000, 400_000]))
            client.connect()
            try:
                armed.append(True)
                reply = client.invoke(body)
                armed.clear()
            except Interrupt:
                interrupted += 1
            else:
                assert reply == body
            assert client.invoke(body[::-1]) == body[::-1]
        assert client.stats().connections_opened == 1


def test_a_signal_handler_may_make_calls(contexts):
    def call_within(*_):
        if armed:
            armed.clear()
            inner.append(client.invoke("inner"))

    inner, body = [], "x" * 100_000
    with (
        serve(server=server_with(ssl=contexts[0])) as server,
        bolt.Client(server.address, ssl=contexts[1], timeout=10) as client,
        interrupts() as armed,
    ):
        client.connect()
        signal.signal(signal.SIGUSR1, call_within)
        while len(inner) < 200:
            armed.append(True)
            assert client.invoke(body) == body
        armed.clear()
    assert set(inner) == {"inner"}


def test_a_thread_runs_no_python_code_while_it_reads():
    """A signal handler could run there, and its own call would find no one to read the reply."""

    def note_function(frame, event, _):
        if event == "call" and transport.has_leader:
            entered.append(frame.f_code.co_name)

    entered = []
    with serve(server=server_with()) as server, bolt.Client(server.address) as client:
        client.connect()
        transport = client.connections[0]._channel.transport
        gc.collect()  # Or it may come due within the read, and call the hooks of other libraries.
        sys.setprofile(note_function)
        try:
            assert client.invoke("first") == "first"
        finally:
            sys.setprofile(None)
    assert entered == []


async def test_a_one_way_sender_that_waits_for_room_leaves_the_reading_to_others():
    async with (
        server_with(len) as server,
        FaultProxy(server.address) as proxy,
        blocking_client(proxy.address, timeout=20) as client,
    ):
        await client.invoke("connect")
        channel = client.connections[0]._channel
        proxy.stall()
        sending = asyncio.gather(client.oneway("x" * (32 << 20)), client.oneway("x" * (32 << 20)))
        await until(lambda: channel.in_flight == 2)
        assert not channel.transport.has_leader
        proxy.flow()
        await sending


def test_a_caller_that_times_out_hands_the_reading_over(contexts):
    async def answer(request):
        await asyncio.sleep(60 if request == "never" else 0.001)
        return request

    def work(number):
        for turn in range(40):
            if (number + turn) % 3:
                assert client.invoke(f"{number}.{turn}") == f"{number}.{turn}"
            elif turn % 2:
                assert client.submit(f"{number}.{turn}").result() == f"{number}.{turn}"
            else:
                with pytest.raises(bolt.CallTimeoutError):
                    client.invoke("never", timeout=0.002)

    with (
        serve(server=server_with(answer, ssl=contexts[0])) as server,
        bolt.Client(server.address, ssl=contexts[1], timeout=10) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        list(pool.map(work, range(8)))
        assert client.stats().calls_in_flight == 0


def test_close_wakes_the_leader_and_its_followers(contexts):
    async def hang(request):
        await asyncio.Event().wait()

    with serve(server=server_with(hang, ssl=contexts[0])) as server, ThreadPoolExecutor(8) as pool:
        with bolt.Client(server.address, ssl=contexts[1], timeout=600) as client:
            calls = [pool.submit(client.invoke, "x") for _ in range(8)]
            until_blocking(lambda: server.stats().requests_in_flight == 8)
        assert {type(call.exception(10)) for call in calls} == {bolt.ConnectionLostError}


async def test_a_connection_can_be_closed_from_another_loop():
    async with server_with() as server, blocking_client(server.address) as client:
        await client.oneway("x")
        (connection,) = client.connections
        await asyncio.wait_for(asyncio.gather(connection.wait_closed(), connection.close()), 10)
        assert connection.closed
        assert await client.invoke("x") == "x"
    await connection.close()
    await connection.wait_closed()


async def test_a_caller_reads_no_faster_than_the_loop_handles_what_it_read():
    entered, release, handled = threading.Event(), threading.Event(), []

    async def stop_the_loop(request):
        entered.set()
        handled.append(release.wait(PATIENCE))

    async with HandServer() as peer, blocking_client(peer.address) as client:
        client.handler(STRING)(stop_the_loop)
        call = asyncio.create_task(client.invoke("question", timeout=60))
        wire = await peer.accept()
        question = await wire.receive()
        await until(lambda: client.connections[0]._channel.transport.has_leader)
        wire.send(*[request(1, "x" * 100_000, type=ONEWAY)] * 400, reply(question.id, "answer"))
        try:
            await until(entered.is_set)
            assert not (await asyncio.wait([call], timeout=0.3))[0]
            assert wire.writer.transport.get_write_buffer_size()
        finally:
            release.set()
        assert await call == "answer"
        await until(lambda: len(handled) == 400)
