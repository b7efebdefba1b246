"""Timeouts, cancellation and lost connections, against a peer that is played by hand."""

import asyncio
import gc
import time
import weakref
from dataclasses import dataclass

import anyio
import pytest

import bolt
import bolt.testing
from bolt import hessian
from bolt._codec import Frame
from tests.support import (
    REPLY,
    HandServer,
    both_clients,
    free_address,
    reply,
    server_with,
    until,
    until_blocking,
)


@both_clients
@pytest.mark.parametrize("last_id", [0, 2**31 - 2, 2**32 - 2])
async def test_late_and_unknown_replies_reach_no_other_call(connect, last_id):
    async with HandServer() as peer, connect(peer.address) as client:
        await client.connect()
        wire = await peer.accept()
        client.connections[0]._channel.table.last_id = last_id
        with pytest.raises(bolt.CallTimeoutError, match="waiting for the reply") as caught:
            await client.invoke("timed out", timeout=0.05)
        assert caught.value.may_have_run and isinstance(caught.value, TimeoutError)
        cancelled = client.submit("cancelled")
        stale = [await wire.receive(), await wire.receive()]
        cancelled.cancel()
        calls = [asyncio.create_task(client.invoke(text)) for text in "ab"]
        live = [await wire.receive(), await wire.receive()]
        wire.send(*(reply(frame.id, "stale") for frame in stale), reply(12345, "unknown"))
        wire.send(Frame(REPLY, 99, live[0].id), Frame(REPLY, 0, live[0].id))
        wire.send(*(reply(frame.id, hessian.loads(frame.body)) for frame in reversed(live)))
        assert await asyncio.gather(*calls) == ["a", "b"]
        assert client.connections[0]._channel.table.count == 0


@both_clients
async def test_each_call_keeps_its_own_deadline(connect):
    async with HandServer() as peer, connect(peer.address) as client:
        patient = client.submit("patient", timeout=60)
        wire = await peer.accept()
        first = await wire.receive()
        assert 50_000 < first.timeout <= 60_000
        for timeout in 0.03, 0.0001, 0.01:
            with pytest.raises(bolt.CallTimeoutError):
                await client.submit("hasty", timeout=timeout)
        wire.send(reply(first.id, "done"))
        assert await patient == "done"


@both_clients
@pytest.mark.parametrize(
    ("ending", "error", "cause"),
    [
        (None, bolt.ConnectionLostError, "connection"),
        (b"HTTP/1.1 400", bolt.ProtocolError, "unknown protocol"),
    ],
)
async def test_a_broken_connection_fails_its_calls_at_once_and_none_is_sent_again(
    connect, ending, error, cause
):
    async with HandServer() as peer, connect(peer.address, timeout=60) as client:
        calls = asyncio.gather(
            client.invoke("a"), client.invoke("b"), client.submit("c"), return_exceptions=True
        )
        wire = await peer.accept()
        for _ in range(3):
            await wire.receive()
        wire.send(ending) if ending else await wire.close()
        for failure in await calls:
            assert type(failure) is error and cause in str(failure)
            assert failure.may_have_run and failure.peer == peer.address
        next_call = client.submit("d")
        wire = await peer.accept()
        frame = await wire.receive()
        wire.send(reply(frame.id, hessian.loads(frame.body)))
        assert await next_call == "d"


@both_clients
async def test_javas_unmarked_busy_may_have_run(connect):
    async with HandServer() as peer, connect(peer.address) as client:
        call = client.submit("x")
        wire = await peer.accept()
        wire.send(Frame(REPLY, 2, (await wire.receive()).id, status=4))
        with pytest.raises(bolt.ServerBusyError) as caught:
            await call
        assert caught.value.may_have_run


@pytest.mark.parametrize("steps", range(12))
async def test_cancelling_the_first_caller_harms_no_other(steps):
    before = asyncio.all_tasks()
    async with server_with() as server:
        async with bolt.AsyncClient(server.address) as client:
            first, *others = [asyncio.create_task(client.invoke(str(number))) for number in range(10)]
            for _ in range(steps):
                await asyncio.sleep(0)
            first.cancel()
            assert await asyncio.gather(*others) == [str(number) for number in range(1, 10)]
            assert [connection._channel.in_flight for connection in client.connections] == [0]
        await until(lambda: not server.connections)
    assert asyncio.all_tasks() == before


async def test_calls_work_with_asyncios_tools():
    async with HandServer() as peer, bolt.AsyncClient(peer.address, timeout=60) as client:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01), asyncio.TaskGroup() as group:
                group.create_task(client.invoke("a"))
                await client.invoke("b")
        task = asyncio.create_task(client.invoke("c"))
        await asyncio.sleep(0)
        task.cancel("why")
        with pytest.raises(asyncio.CancelledError, match="why"):
            await task
        assert all(connection._channel.in_flight == 0 for connection in client.connections)


@dataclass
class Payload:
    fail: bool


@both_clients
async def test_finished_calls_hold_nothing_even_without_the_collector(connect):
    server = server_with()
    server.handler("Payload")(lambda payload: None)
    async with server, connect(server.address, timeout=3600) as client:
        gc.disable()
        try:
            references = []
            for number in range(200):
                references.append(weakref.ref(payload := Payload(number % 2 == 0)))
                call = client.submit(payload, class_name="Unknown" if payload.fail else "Payload")
                await asyncio.wait([call])
                assert (call.exception() is not None) == payload.fail
            del payload
            assert not any(reference() for reference in references)
            assert client.connections[0]._scheduler.deadlines.count == 0
        finally:
            gc.enable()


def test_exit_from_a_resumed_task_ends_the_loop(loop_factory):
    async def main():
        async with server_with() as server, bolt.AsyncClient(server.address) as client:

            async def leave():
                await client.invoke("x")
                raise SystemExit(7)

            task = asyncio.create_task(leave())
            task.add_done_callback(asyncio.Task.exception)
            await asyncio.Event().wait()

    with pytest.raises(SystemExit, match="7"), asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(main())


def test_a_loop_that_stood_still_learns_of_a_restart_before_it_sends(loop_factory):
    address = free_address()
    with asyncio.Runner(loop_factory=loop_factory) as runner:
        client = bolt.AsyncClient(address)
        for life in "first", "second":
            with bolt.testing.serve(server=server_with(lambda _, life=life: life, address)):
                assert runner.get_loop().run_until_complete(client.invoke("x")) == life
                quiet_at = time.monotonic() + 0.3
            until_blocking(lambda at=quiet_at: time.monotonic() > at)


async def test_a_call_is_a_coroutine_to_anyio_and_to_python():
    async with server_with() as server, bolt.AsyncClient(server.address) as client:
        async with anyio.create_task_group() as group:
            group.start_soon(client.invoke, "x")
            group.start_soon(client.invoke, "y")
            await asyncio.sleep(0)
            group.cancel_scope.cancel()
        call = client.invoke("z")
        assert asyncio.iscoroutine(call) and not asyncio.isfuture(call)
        assert await call == "z"
        with pytest.raises(RuntimeError, match="already awaited"):
            await call
        with pytest.warns(RuntimeWarning, match="never awaited"):
            client.oneway("forgotten")
