"""Spans, from the real SDK."""

import asyncio

import pytest
from opentelemetry import baggage, context, trace

import bolt
from bolt.observe.opentelemetry import OpenTelemetryTracer
from bolt.observe.sofatracer import HEADER
from tests.support import (
    HandServer,
    both_kinds,
    free_address,
    reply,
    request,
    server_with,
    until,
    wire_to,
)

TRACEPARENT = f"00-{'ab' * 16}-{'cd' * 8}-01"


@bolt.service("test.Adder")
class Adder:
    def plus(self, a: int, b: int) -> int:
        return a + b


async def test_both_spans_follow_the_conventions(telemetry):
    server = server_with(tracer=telemetry.tracer)
    server.add(Adder())
    async with server, bolt.AsyncClient(server.address, tracer=telemetry.tracer) as client:
        with telemetry.span("root") as root:
            await client.proxy(Adder).plus(1, 2)
            assert trace.get_current_span() is root
        ports = [int(address.split(":")[1]) for address in (server.address, server.connections[0].peer)]
    (calling,), (serving,) = telemetry.of_kind("CLIENT"), telemetry.of_kind("SERVER")
    assert calling.name == serving.name == "test.Adder:1.0/plus"
    assert (calling.parent.span_id, serving.parent.span_id) == (root.context.span_id, calling.context.span_id)
    shared = {
        "rpc.system.name": "sofabolt",
        "rpc.method": "test.Adder:1.0/plus",
        "rpc.status_code": "ok",
        "network.peer.address": "127.0.0.1",
    }
    callee = {"server.address": "127.0.0.1", "server.port": ports[0], "network.peer.port": ports[0]}
    assert calling.attributes == shared | callee
    assert serving.attributes == shared | {"network.peer.port": ports[1]}
    assert calling.status.is_unset and serving.status.is_unset


async def test_a_unix_socket_has_no_port(telemetry, tmp_path):
    path = str(tmp_path / "s")
    async with (
        server_with(address=f"unix:{path}", tracer=telemetry.tracer) as server,
        bolt.AsyncClient(server.address, tracer=telemetry.tracer) as client,
    ):
        await client.invoke("x")
    assert [span.attributes["network.peer.address"] for span in telemetry.finished()] == [path, path]
    assert not [key for span in telemetry.finished() for key in span.attributes if key.endswith("port")]


async def test_failures_are_marked(telemetry):
    async with (
        server_with(lambda _: 1 / 0, tracer=telemetry.tracer) as server,
        bolt.AsyncClient(server.address, tracer=telemetry.tracer) as client,
        bolt.AsyncClient(free_address(), tracer=telemetry.tracer) as stranded,
    ):
        for caller, class_name in (client, None), (client, "Unknown"), (stranded, None):
            with pytest.raises(bolt.BoltError):
                await caller.invoke("x", class_name=class_name)
    assert [
        (span.name, span.attributes["rpc.method"], span.attributes["error.type"], span.status.is_ok)
        for span in telemetry.finished()
    ] == [
        ("java.lang.String", "java.lang.String", "ZeroDivisionError", False),
        ("java.lang.String", "java.lang.String", "bolt.errors.RemoteError", False),
        ("sofabolt", "_OTHER", "not_found", False),
        ("Unknown", "Unknown", "not_found", False),
        ("java.lang.String", "java.lang.String", "unavailable", False),
    ]


async def test_one_span_covers_the_retries(telemetry):
    async with HandServer() as peer, bolt.AsyncClient(peer.address, tracer=telemetry.tracer) as client:
        call = client.with_options(idempotent=True, timeout=60).submit("x")
        first = await (wire := await peer.accept()).receive()
        await wire.close()
        second = await (wire := await peer.accept()).receive()
        wire.send(reply(second.id, "y"))
        await call
    (span,) = telemetry.finished()
    assert first.header == second.header
    assert f"00-{span.context.trace_id:032x}-{span.context.span_id:016x}-".encode() in first.header
    assert [(event.name, event.attributes["error.type"]) for event in span.events] == [
        ("bolt.retry", "unavailable")
    ]
    assert span.status.is_unset


@pytest.mark.parametrize("kind", ["def", "async"])
async def test_context_reaches_each_handler_and_its_calls_and_no_other(telemetry, kind):
    def seen(_):
        return f"{trace.get_current_span().get_span_context().trace_id} {baggage.get_baggage('user')}"

    async def traced_call(user):
        context.attach(baggage.set_baggage("user", user))
        with telemetry.span("root") as root:
            assert await client.invoke("x") == f"{root.context.trace_id} {user}"
            return root.context.trace_id

    options = {"tracer": telemetry.tracer, "timeout": 30}
    async with server_with(both_kinds(seen)[kind], threads=2, **options) as last:
        with bolt.Client(last.address, **options) as blocking:
            onward = bolt.AsyncClient(last.address, **options)
            relay = both_kinds(lambda text: (blocking if kind == "def" else onward).invoke(text))[kind]
            async with (
                onward,
                server_with(relay, threads=2, **options) as first,
                bolt.AsyncClient(first.address, **options) as client,
                bolt.AsyncClient(first.address) as untraced,
            ):
                traces = await asyncio.gather(*(traced_call(f"user{number}") for number in range(20)))
                trace_id, user = (await untraced.invoke("x")).split()
    assert user == "None"
    assert len({*traces, int(trace_id)}) == 21


async def headers_after_a_hop(tracer, headers, calls=1, around=None):
    """The headers of the calls that a handler makes, when its own request had `headers`."""
    seen = []

    async def relay(text):
        with around() if around else trace.use_span(trace.get_current_span()):
            for _ in range(calls):
                await onward.invoke(text)

    async with (
        server_with(lambda _: seen.append(bolt.context().headers)) as last,
        bolt.AsyncClient(last.address, tracer=tracer) as onward,
        server_with(relay, tracer=tracer) as first,
        bolt.AsyncClient(first.address, headers=headers) as client,
    ):
        await client.invoke("x")
    return seen


@pytest.mark.parametrize("trace_id", ["0a0fe8a117100000000001001123", "f" * 33, "order-7", "0", "ABC"])
async def test_any_sofatracer_id_goes_on_as_it_came(telemetry, trace_id):
    sent = await headers_after_a_hop(telemetry.tracer, {HEADER: f"tcid={trace_id}&spid=0.3&k=v"}, calls=2)
    assert [headers[HEADER] for headers in sent] == [
        f"tcid={trace_id}&spid=0.3.{child}&pspid=0.3&sample=true&k=v&" for child in (1, 2)
    ]
    (serving,) = telemetry.of_kind("SERVER")
    assert {span.context.trace_id for span in telemetry.finished()} == {serving.parent.trace_id}


async def test_an_unsampled_trace_stays_so(telemetry):
    (sent,) = await headers_after_a_hop(telemetry.tracer, {HEADER: "tcid=1f&spid=0&sample=false&"})
    assert sent[HEADER] == "tcid=1f&spid=0.1&pspid=0&sample=false&"
    assert sent["traceparent"].endswith("-00")
    assert not telemetry.finished()


async def test_two_traces_in_one_request_both_go_on(telemetry):
    (sent,) = await headers_after_a_hop(telemetry.tracer, {HEADER: "tcid=1f", "traceparent": TRACEPARENT})
    assert sent[HEADER].startswith("tcid=1f&")
    assert sent["traceparent"].startswith(f"00-{'ab' * 16}-")


async def test_a_handler_can_begin_another_trace(telemetry):
    def new_root():
        return telemetry.span("root", trace.set_span_in_context(trace.INVALID_SPAN))

    (sent,) = await headers_after_a_hop(telemetry.tracer, {HEADER: "tcid=1f"}, around=new_root)
    (root,) = telemetry.of_kind("INTERNAL")
    assert sent[HEADER].startswith(f"tcid={root.context.trace_id:032x}&")


async def test_without_an_sdk_a_trace_is_passed_on_and_none_is_begun():
    tracer = OpenTelemetryTracer(trace.NoOpTracerProvider())
    assert await headers_after_a_hop(tracer, {}) == [{}]
    (sent,) = await headers_after_a_hop(tracer, {HEADER: "tcid=1f"})
    assert sent[HEADER].startswith("tcid=1f&spid=0.1&")


@pytest.mark.parametrize(
    "headers",
    [
        {"traceparent": "00-zz"},
        {"traceparent": TRACEPARENT, "tracestate": "a\nFORGED", "baggage": "\nFORGED"},
        {HEADER: "&&==&tcid"},
        {HEADER: "tcid=1f&spid=" + "0." * 3000},
        {"rpc_trace_context.sofaTraceId": "a&sample=\n"},
    ],
)
async def test_a_malformed_header_breaks_nothing(telemetry, headers, caplog):
    (sent,) = await headers_after_a_hop(telemetry.tracer, headers)
    (serving,) = telemetry.of_kind("SERVER")
    assert sent[HEADER].startswith(f"tcid={serving.context.trace_id:032x}&")
    assert not caplog.records


async def test_a_header_that_is_no_map_starts_a_trace(telemetry, caplog):
    async with server_with(tracer=telemetry.tracer) as server, wire_to(server.address) as wire:
        wire.send(request(1, header=b"\x7fnot a map"))
        assert (await wire.receive()).status == 0
        await until(telemetry.finished)
    assert not caplog.records
