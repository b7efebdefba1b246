"""A hasty and a patient call side by side, while each stage of a call stalls in turn."""

import asyncio
import time
from contextlib import AsyncExitStack

import pytest

import bolt
from bolt.discovery import Static
from tests.fault_proxy import FaultProxy
from tests.support import both_clients, server_with, until

HASTY = 0.05


@both_clients
@pytest.mark.parametrize(
    ("stage", "awaited"),
    [("resolve", "a connection"), ("handshake", "a connection"), ("write", "room"), ("reply", "the reply")],
)
async def test_each_call_keeps_its_own_deadline(connect, stage, awaited, authority):
    seen, resolvable = [], [] if stage == "resolve" else ["127.0.0.1"]

    async def resolve(name):
        await until(lambda: resolvable)
        return resolvable

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        server = await enter(server_with(lambda text: seen.append(text[:7]), ssl=authority.server()))
        proxy = await enter(FaultProxy(server.address))
        target = Static(proxy.address.replace("127.0.0.1", "localhost"), resolver=resolve)
        client = await enter(connect(target, ssl=authority.client(), timeout=20))
        if stage in ("write", "reply"):
            await client.connect()
        proxy.stall()
        patient = [asyncio.create_task(client.invoke("patient"))]
        while stage == "write" and client.connections[0]._channel.unsent <= 256 << 10:
            patient.append(client.submit("patient".ljust(4 << 20)))
            await asyncio.sleep(0.01)

        for call in client.invoke, client.submit:
            started = time.monotonic()
            with pytest.raises(
                bolt.CallTimeoutError, match=f"after {HASTY} s, waiting for {awaited}"
            ) as caught:
                await call("hasty", timeout=HASTY)
            assert time.monotonic() - started >= HASTY
            assert caught.value.may_have_run is (stage == "reply")
        assert not any(call.done() for call in patient)

        resolvable[:] = ["127.0.0.1"]
        proxy.flow()
        await asyncio.gather(*patient)
        assert stage == "reply" or set(seen) == {"patient"}


async def test_a_timer_that_wakes_early_loses_no_timeout(monkeypatch):
    monkeypatch.setattr(
        loop := asyncio.get_running_loop(),
        "call_later",
        lambda delay, *args, later=loop.call_later, **kwargs: later(delay / 3, *args, **kwargs),
    )
    async with (
        server_with() as server,
        FaultProxy(server.address) as proxy,
        bolt.AsyncClient(proxy.address) as client,
    ):
        proxy.stall()
        started = time.monotonic()
        with pytest.raises(bolt.CallTimeoutError):
            await client.invoke("x", timeout=HASTY)
        assert time.monotonic() - started >= HASTY
