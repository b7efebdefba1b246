"""Requests that other implementations, or careless ones, may send."""

import gc
import tracemalloc

import pytest

import bolt
from bolt import hessian, java
from bolt._codec import Frame, encode_headers
from bolt._sofarpc import wire
from bolt.serializers import HESSIAN, JSON
from tests.services.support import Stock, client_of, server_of
from tests.services.test_context import Back
from tests.support import REQUEST, wire_to

STOCK = "services.Stock:1.0"


def envelope(method, service=STOCK, **fields):
    fields = {"methodArgSigs": [], "methodName": method, "targetServiceUniqueName": service} | fields
    return hessian.dumps(java.Object(wire.REQUEST_CLASS, fields))


async def ask(peer, body, headers, serializer=HESSIAN):
    fields = {"class_name": wire.REQUEST_CLASS.encode(), "header": encode_headers(headers), "body": body}
    peer.send(Frame(REQUEST, 1, 1, serializer=serializer, timeout=10_000, **fields))
    return await peer.receive()


async def test_properties_that_are_only_in_the_envelope_become_headers():
    async with server_of(Back()) as server, wire_to(server.address) as peer:
        for trip in "1", "2", "1":
            properties = {"app": "node", "rpc_req_baggage": {"trip": trip}}
            reply = await ask(
                peer, envelope("look", requestProps=properties), {"service": "services.Back:1.0"}
            )
            headers, baggage, _ = hessian.loads(reply.body).appResponse
            assert (headers["app"], baggage) == ("node", {"trip": trip})


async def test_an_empty_service_header_is_no_key_to_remember():
    server = server_of(Stock("old"))
    server.add(Stock("new"), version="2.0")
    async with server, wire_to(server.address) as peer:
        for version, name in {"1.0": b'"old"', "2.0": b'"new"'}.items():
            headers = {"service": "", wire.TARGET_SERVICE: f"services.Stock:{version}", wire.METHOD: "name"}
            assert (await ask(peer, b"[]", headers, JSON)).body == name


@pytest.mark.parametrize(
    ("body", "serializer"),
    [
        (b"", HESSIAN),
        (hessian.dumps("text"), HESSIAN),
        (envelope(5), HESSIAN),
        (envelope("name", methodArgSigs=[1]), HESSIAN),
        (envelope("echo", methodArgSigs=["int"]), HESSIAN),
        (envelope("name") + b"N", HESSIAN),
        (b'["more"]', JSON),
        (b"[]", 40),
    ],
    ids=["empty", "text", "name", "signature", "too few", "too many", "too many in JSON", "serializer"],
)
async def test_a_malformed_request_is_refused_alone(body, serializer):
    headers = {"service": STOCK, wire.METHOD: "name"}
    async with server_of(Stock()) as server, wire_to(server.address) as peer:
        assert (await ask(peer, body, headers, serializer)).status == bolt.Status.REQUEST_NOT_DESERIALIZABLE
        assert hessian.loads((await ask(peer, envelope("name"), headers)).body).appResponse == "stock"


async def test_a_peer_cannot_make_the_server_keep_what_it_sends():
    async def send(numbers):
        for n in numbers:
            padding = f"{n}{'x' * 20_000}"
            await ask(peer, envelope("name"), {"service": padding})
            await ask(peer, envelope("name"), {"service": STOCK, wire.METHOD: padding})
            await ask(peer, envelope("name", targetAppName=padding), {"service": STOCK, wire.METHOD: str(n)})
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    async with server_of(Stock()) as server, wire_to(server.address) as peer:
        tracemalloc.start()
        try:
            before = await send(range(5))
            assert await send(range(5, 55)) - before < 400_000
        finally:
            tracemalloc.stop()


async def test_a_client_keeps_a_bounded_number_of_methods(monkeypatch):
    monkeypatch.setattr("bolt._core.engine.MOST_OPERATIONS", 10)
    async with client_of(Stock()) as client:
        for n in range(30):
            client.method(Stock.name, unique_id=str(n))
            with pytest.raises(bolt.NotFoundError):
                await client.call("services.Stock", f"method{n}")
        assert len(client._options.operations) <= 10
        assert await client.proxy(Stock).name() == "stock"


@pytest.mark.parametrize("dialect", [3, 4])
async def test_an_argument_may_refer_to_a_part_of_an_envelope_that_was_passed_over(dialect):
    async with server_of(Stock(), dialect=dialect) as server, wire_to(server.address) as peer:
        for trace in "1", "张" * 40, "3" * 40_000:
            shared = {"id": trace}
            fields = {"methodName": "echo", "requestProps": {"trace": shared, "at": 0.5, "n": java.Int(1)}}
            head = java.Object(wire.REQUEST_CLASS, fields | {"methodArgSigs": ["java.lang.Object"]})
            body = hessian.dumps(head, dialect=dialect) + {3: b"\x4a\x02", 4: b"\x51\x92"}[dialect]
            reply = await ask(peer, body, {"service": STOCK, wire.METHOD: "echo"})
            assert hessian.loads(reply.body, dialect=dialect).appResponse == shared


async def test_a_method_name_is_told_from_a_service_name_of_the_same_bytes():
    async with server_of(Stock()) as server, wire_to(server.address) as peer:
        for fields, found in [
            ({"methodName": "name", "targetServiceUniqueName": STOCK}, True),
            ({"targetServiceUniqueName": "name", "methodName": STOCK}, False),
        ]:
            reply = await ask(peer, hessian.dumps(java.Object(wire.REQUEST_CLASS, fields)), {})
            assert hessian.loads(reply.body).isError is not found
