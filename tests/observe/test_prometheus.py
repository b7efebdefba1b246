"""Metrics, in one process and across workers."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

import bolt
from bolt.observe.prometheus import PrometheusTracer
from tests.support import PATIENCE, HandServer, reply, server_with, until, until_blocking

METERED = [sys.executable, Path(__file__).with_name("metered.py")]


def total(families, name, **labels):
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@pytest.fixture
def registry():
    return CollectorRegistry()


@pytest.fixture
def read(registry):
    return lambda name, **labels: total(registry.collect(), name, **labels)


@bolt.service("test.Divider")
class Divider:
    def divide(self, a: int, b: int) -> int:
        return a // b


async def test_calls_are_counted_and_timed(registry, read):
    server = server_with(tracer=PrometheusTracer(registry))
    server.add(Divider())
    async with server, bolt.AsyncClient(server.address, tracer=PrometheusTracer(registry)) as client:
        await asyncio.gather(*(client.proxy(Divider).divide(1, b) for b in range(3)), return_exceptions=True)
        assert read("bolt_connections", endpoint="client") == read("bolt_connections", endpoint="server") == 1
    for side in "client", "server":
        labels = {"side": side, "service": "test.Divider:1.0", "method": "divide"}
        assert [read("bolt_calls_total", outcome=outcome, **labels) for outcome in ("ok", "error")] == [2, 1]
        assert read("bolt_call_duration_seconds_count", **labels) == 3
        assert read("bolt_call_duration_seconds_sum", **labels) > 0
    assert read("bolt_calls_in_flight") == read("bolt_connections") == 0


async def test_the_executors_queue_and_rejections(registry, read):
    gate = threading.Event()
    server = server_with(lambda _: gate.wait(PATIENCE), threads=1, queue=1, tracer=PrometheusTracer(registry))
    async with server, bolt.AsyncClient(server.address, timeout=60, retries=0) as client:
        calls = [client.submit("runs")]
        await until(lambda: read("bolt_executor_running") == 1 and read("bolt_executor_queued") == 0)
        calls.append(client.submit("waits"))
        with pytest.raises(bolt.ServerBusyError):
            await client.invoke("refused")
        assert (read("bolt_executor_queued"), read("bolt_calls_in_flight")) == (1, 2)
        assert read("bolt_calls_total", side="server", outcome="busy") == 1
        gate.set()
        await asyncio.gather(*calls)
    assert read("bolt_executor_queued") == read("bolt_calls_in_flight") == 0


async def test_retries_and_reconnects(registry, read):
    tracer = PrometheusTracer(registry)
    async with HandServer() as peer, bolt.AsyncClient(peer.address, tracer=tracer) as client:
        call = client.with_options(idempotent=True, timeout=60).submit("x")
        await (wire := await peer.accept()).receive()
        await wire.close()
        wire = await peer.accept()
        wire.send(reply((await wire.receive()).id, "y"))
        await call
        for name in "retries", "reconnects", "calls":
            assert read(f"bolt_{name}_total") == 1
    del client, call
    gc.collect()
    assert (read("bolt_reconnects_total"), read("bolt_calls_in_flight")) == (1, 0)


async def test_connections_that_are_turned_away(registry, read):
    server = server_with(tracer=PrometheusTracer(registry), limits=bolt.Limits(max_connections=1))
    async with server, bolt.AsyncClient(server.address) as first:
        await first.ping()
        async with bolt.AsyncClient(server.address, retries=0) as second:
            with pytest.raises(bolt.BoltError):
                await second.invoke("x")
    assert read("bolt_connections_turned_away_total") == server.stats().connections_turned_away > 0


async def test_a_peer_creates_no_label_value(registry, read):
    server = server_with(tracer=PrometheusTracer(registry))
    server.add(Divider())
    async with server, bolt.AsyncClient(server.address) as client:
        for name in "a", "b":
            for call in (
                client.invoke("x", class_name=name),
                client.call(name, "divide", 1, 1),
                client.call("test.Divider", name, 1, 1),
            ):
                with pytest.raises(bolt.NotFoundError):
                    await call
    assert read("bolt_calls_total") == read("bolt_calls_total", service="", method="_OTHER") == 6


async def test_a_client_that_calls_any_name_has_a_bounded_number_of_series(registry, read):
    async with server_with() as server:
        async with bolt.AsyncClient(server.address, tracer=PrometheusTracer(registry), timeout=60) as client:
            calls = [client.invoke("x", class_name=f"C{number}") for number in range(1010)]
            await asyncio.gather(*calls, return_exceptions=True)
        assert (read("bolt_calls_total"), read("bolt_calls_total", method="_OTHER")) == (1010, 10)


@pytest.mark.parametrize("kind", [bolt.Client, bolt.AsyncClient])
async def test_a_dropped_client_is_not_kept_alive(registry, read, kind):
    async with server_with() as server:
        client = kind(server.address, tracer=PrometheusTracer(registry))
        await (asyncio.to_thread(client.invoke, "x") if kind is bolt.Client else client.invoke("x"))
        assert read("bolt_connections") == 1
        alive = weakref.ref(client)
        del client
        await until(lambda: gc.collect() >= 0 and alive() is None)
        await until(lambda: not server.connections)
    assert (read("bolt_connections"), read("bolt_calls_total")) == (0, 1)


def test_one_registry_has_one_set_of_buckets(registry):
    PrometheusTracer(registry, buckets=[1, 2])
    with pytest.raises(ValueError, match=r"already has the buckets \(1, 2\)"):
        PrometheusTracer(registry)


def test_workers_add_up_and_a_dead_one_leaves_only_its_counts(tmp_path):
    def scrape(name, **labels):
        with closing(HTTPConnection("127.0.0.1", int(port), timeout=PATIENCE)) as http:
            http.request("GET", "/metrics")
            return total(text_string_to_metric_families(http.getresponse().read().decode()), name, **labels)

    def reach_a_new_worker():
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            client = stack.enter_context(bolt.Client(address, timeout=60))
            answers.append(client.invoke(0.0))
            if answers[-1] not in clients:
                clients[answers[-1]] = client
                return answers[-1]
            client.close()
        pytest.fail("Every connection went to a known worker")

    answers, clients = [], {}
    environment = os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(tmp_path)}
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(METERED, env=environment, stdout=subprocess.PIPE))
        stack.callback(server.terminate)
        address, port = server.stdout.readline().decode().split()
        doomed, survivor = reach_a_new_worker(), reach_a_new_worker()
        held = clients[doomed].submit(50.0)
        clients[survivor].submit(50.0)
        until_blocking(lambda: scrape("bolt_calls_in_flight") == scrape("bolt_connections") == 2)
        assert scrape("bolt_calls_total", outcome="ok") == len(answers)

        os.kill(doomed, signal.SIGKILL)
        assert isinstance(held.exception(PATIENCE), bolt.ConnectionLostError)
        clients[doomed].close()
        until_blocking(lambda: scrape("bolt_calls_in_flight") == scrape("bolt_connections") == 1)
        reach_a_new_worker()
        assert scrape("bolt_calls_total") == scrape("bolt_call_duration_seconds_count") == len(answers)
        until_blocking(lambda: scrape("bolt_connections") == 2)


def test_workers_that_would_count_alone_do_not_start():
    environment = {key: value for key, value in os.environ.items() if key != "PROMETHEUS_MULTIPROC_DIR"}
    ended = subprocess.run(METERED, env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert ended.returncode == 1
    assert "set PROMETHEUS_MULTIPROC_DIR to an empty directory" in ended.stderr.splitlines()[-1]
