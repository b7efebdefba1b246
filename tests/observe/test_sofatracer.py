"""Traces that cross SOFARPC, and SOFATracer's context format."""

import asyncio
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bolt
from bolt.observe import sofatracer


@bolt.service("tracing.Hop")
class Hop:
    def __init__(self, tracer):
        self._tracer = tracer

    def visit(self, addresses: list[str]) -> list[str]:
        if not addresses:
            return []
        with bolt.Client(addresses[0], tracer=self._tracer, timeout=30) as client:
            return client.proxy(Hop).visit(addresses[1:])


def python_hop(telemetry):
    server = bolt.Server("127.0.0.1:0", tracer=telemetry.tracer, drain_timeout=0)
    server.add(Hop(telemetry.tracer))
    return server


@pytest.fixture(scope="module")
def java_hop(jvm_for):
    with jvm_for(3).new("peer.Provider") as provider:
        provider.add(service="tracing.Hop", implementation="tracing.JavaHop")
        yield provider.address()


def fields(context):
    return dict(parse_qsl(context))


@pytest.mark.parametrize("query", ["", "?rpcVer=51302"], ids=["map", "string"])
async def test_a_trace_from_java_keeps_its_id_through_python(telemetry, jvm, java_hop, query):
    async with python_hop(telemetry) as server:
        route = [f"bolt://{server.address}{query}", server.address, java_hop]
        with jvm.new("peer.Consumer", service="tracing.Hop", address=java_hop, timeoutMs=30_000) as consumer:
            reply = await asyncio.to_thread(consumer.call, method="visit", arguments=[route])
    first, last = map(fields, reply["value"])
    assert first["spid"] == "0"
    baggage = {"tenant": "a&b=100%", "_sys_mark": "T"}
    assert last == {"tcid": first["tcid"], "spid": "0.1.1.1", "pspid": "0.1.1", "sample": "true", **baggage}
    assert [span.context.trace_id for span in telemetry.finished()] == [int(first["tcid"], 16)] * 4


async def test_a_trace_from_python_stays_one_tree_across_java(telemetry, java_hop):
    async with python_hop(telemetry) as server:
        route = [server.address, java_hop, server.address]
        (seen,) = await asyncio.to_thread(Hop(telemetry.tracer).visit, route)
    (root, to_java), (_, from_java) = telemetry.of_kind("CLIENT"), telemetry.of_kind("SERVER")
    assert fields(seen)["tcid"] == f"{root.context.trace_id:032x}"
    assert from_java.context.trace_id == root.context.trace_id
    assert from_java.parent.span_id == to_java.context.span_id


@pytest.mark.parametrize(
    "text",
    [
        "tcid=0a0fe8a1171000000000010011234&spid=0.2&pspid=0&sample=false&",
        "tcid=1f&spid=0.1&sample=TRUE&_sys_k=%25&k=%26%3D",
        "tcid=order-7&spid=0.1&sample=maybe",
        "tcid=1f",
    ],
)
def test_a_context_is_read_as_java_reads_it(jvm, text):
    ours = sofatracer.read({sofatracer.HEADER: text}).header()
    assert fields(ours) == fields(jvm.call("tracing.JavaHop.reread", context=text))


def test_baggage_cannot_replace_the_ids_or_grow_without_bound():
    baggage = "tcid=x&a=spid=y&k=v&big=" + "x" * 100_000
    context = sofatracer.read(
        {"rpc_trace_context.sofaTraceId": "1f", "rpc_trace_context.sofaPenAttrs": baggage}
    )
    assert context.header() == "tcid=1f&spid=0&pspid=&sample=true&k=v&"


def test_both_kinds_of_baggage_share_one_limit():
    baggage = "".join(f"{number}=茶&" for number in range(2000))
    parts = {"sofaTraceId": "1f", "sysPenAttrs": baggage, "sofaPenAttrs": baggage}
    context = sofatracer.read({f"rpc_trace_context.{key}": value for key, value in parts.items()})
    assert 8000 < len(context.baggage.encode()) <= 8192
    assert context.baggage.endswith("=茶&")


def test_ids_become_the_numbers_that_sofatracer_reports_to_zipkin():
    context = sofatracer.SofaContext("1fT", "a", True)
    assert context.trace_number == 0x1F
    assert context.span_number == 0xAF63DC4C8601EC8C  # FNV-1a's test vector.


@given(st.text() | st.text("0f.-", max_size=40), st.text() | st.text("0f.", max_size=20))
def test_any_context_is_refused_or_has_valid_numbers(trace_id, span_id):
    if context := sofatracer.read({sofatracer.HEADER: f"tcid={trace_id}&spid={span_id}"}):
        assert 0 < context.trace_number < 2**128
        assert 0 < context.span_number < 2**64
        assert sofatracer.read({sofatracer.HEADER: context.header()}) == context
