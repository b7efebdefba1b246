"""An `async def` handler starts at once, and still behaves as a task of its own."""

import asyncio
import contextvars
import functools
import weakref

import anyio
import pytest

import bolt
from tests.support import both_kinds, server_with, until

trace = contextvars.ContextVar("trace", default=None)


async def call_each(handler, requests, **options):
    async with server_with(handler, **options) as server, bolt.AsyncClient(server.address) as client:
        one_by_one = [await client.invoke(request) for request in requests]
        return one_by_one + await asyncio.gather(*map(client.invoke, requests))


async def test_timeouts_task_groups_and_anyio_work():
    async def handler(request):
        task = asyncio.current_task()
        if request == "timeout":
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0):
                    await asyncio.Event().wait()
        elif request == "group":
            async with asyncio.TaskGroup() as group:
                child = group.create_task(asyncio.sleep(0, request))
            assert child.result() == request
        elif request == "anyio":
            with anyio.move_on_after(0.001) as scope:
                async with anyio.create_task_group() as group:
                    group.start_soon(anyio.sleep_forever)
                    await anyio.sleep_forever()
            assert scope.cancelled_caught
        assert task is asyncio.current_task() and task in asyncio.all_tasks() and not task.cancelling()
        assert "handler" in repr(task)
        return request

    requests = ["plain", "timeout", "plain", "group", "anyio", "plain"] * 3
    assert await call_each(handler, requests) == requests * 2


@pytest.mark.parametrize("kind", ["def", "async", "suspending"])
async def test_context_variables_reach_no_other_request(kind):
    def remember(request):
        earlier = trace.get()
        trace.set(request)
        return [earlier, trace.get()]

    async def suspending(request):
        earlier, _ = remember(request)
        await asyncio.sleep(0)
        assert asyncio.current_task().get_context()[trace] == request
        return [earlier, trace.get()]

    trace.set("the test's own")
    requests = [str(number) for number in range(50)]
    handler = (both_kinds(remember) | {"suspending": suspending})[kind]
    assert await call_each(handler, requests, threads=1) == [[None, request] for request in requests] * 2


@pytest.mark.parametrize("suspends", [False, True])
@pytest.mark.parametrize("touch", ["keep", "weakly", "cancel", "callback", "name", "attribute"])
async def test_a_touched_task_ends_and_serves_no_other_request(touch, suspends):
    kept, ended = [], []

    async def handler(request):
        task = asyncio.current_task()
        assert task not in kept and task not in [each() for each in kept if callable(each)]
        assert not task.cancelling() and task.get_name() != "mine" and not hasattr(task, "mine")
        if suspends:
            await asyncio.sleep(0)
        match touch:
            case "keep":
                kept.append(task)
            case "weakly":
                kept.append(weakref.ref(task))
            case "cancel":
                task.cancel()
            case "callback":
                task.add_done_callback(lambda _: ended.append(request))
            case "name":
                task.set_name("mine")
            case "attribute":
                task.mine = True
        return request

    requests = [str(number) for number in range(20)]
    async with server_with(handler) as server, bolt.AsyncClient(server.address) as client:
        assert [await client.invoke(request) for request in requests] == requests
        assert await asyncio.gather(*map(client.invoke, requests)) == requests
        await until(lambda: all(each.done() for each in kept if touch == "keep"))
        await until(lambda: touch != "callback" or sorted(ended) == sorted(requests * 2))


async def test_handlers_that_never_suspend_share_a_task():
    async def handler(request):
        runners.add(asyncio.current_task().get_coro())

    runners = set()
    async with server_with(handler) as server, bolt.AsyncClient(server.address) as client:
        for _ in range(50):
            await client.invoke("x")
    assert len(runners) == 1


async def test_handlers_start_in_the_order_of_their_requests():
    started = []

    async def handler(request):
        started.append(int(request))
        if int(request) % 7 == 0:
            await asyncio.sleep(0)

    async with server_with(handler) as server, bolt.AsyncClient(server.address) as client:
        for number in range(1, 5000):
            await client.oneway(str(number))
        await client.invoke("5000")
    assert started == list(range(1, 5001))


async def test_a_cancelled_handler_fails_its_call():
    async def handler(request):
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    with pytest.raises(bolt.RemoteError, match="CancelledError"):
        await call_each(handler, ["x"])


async def test_a_handler_may_close_its_connection():
    async def handler(request):
        await bolt.context().connection.close()

    with pytest.raises(bolt.ConnectionLostError):
        await call_each(handler, ["x"])


async def test_a_plain_wrapper_around_an_async_handler_works():
    async def inner(request):
        await asyncio.sleep(0)
        return bolt.context().remaining > 0

    assert await call_each(functools.wraps(inner)(lambda request: inner(request)), ["x"]) == [True, True]


async def test_a_task_factory_makes_every_handlers_task():
    def factory(loop, coroutine, **options):
        async def wrapped():
            trace.set("from the factory")
            return await coroutine

        return asyncio.Task(wrapped(), loop=loop, **options)

    async def handler(request):
        await asyncio.sleep(0) if request == "suspend" else None
        return [trace.get(), bolt.context().remaining > 0]

    asyncio.get_running_loop().set_task_factory(factory)
    replies = await call_each(handler, ["return", "suspend"])
    asyncio.get_running_loop().set_task_factory(None)
    assert replies == [["from the factory", True]] * 4


class Later:
    def __init__(self, value):
        self.value = value

    def __await__(self):
        return asyncio.sleep(0, self.value).__await__()


@pytest.mark.parametrize("kind", ["def", "async"])
@pytest.mark.parametrize("returns", ["call", "future", "custom"])
async def test_a_handler_may_return_any_awaitable(kind, returns):
    def relay(request):
        if returns == "future":
            return asyncio.wrap_future(blocking.submit(request), loop=loop)
        return backend.invoke(request) if returns == "call" else Later(request)

    async def async_relay(request):
        return relay(request)

    loop = asyncio.get_running_loop()
    async with server_with() as server, bolt.AsyncClient(server.address) as backend:
        with bolt.Client(server.address) as blocking:
            assert await call_each(relay if kind == "def" else async_relay, ["a", "b"]) == ["a", "b"] * 2


async def test_handlers_may_share_the_future_of_their_first_step():
    async def handler(request):
        if request == "last":
            asyncio.get_running_loop().call_later(0.001, shared.set_result, "done")
        return await shared

    shared = asyncio.get_running_loop().create_future()
    async with server_with(handler) as server, bolt.AsyncClient(server.address) as client:
        assert await asyncio.gather(*map(client.invoke, ["x"] * 20 + ["last"])) == ["done"] * 21
