import logging
import re

import pytest

import bolt
from bolt.observe.access_log import AccessLog
from tests.support import HandServer, reply, server_with


@pytest.fixture
def records(caplog):
    caplog.set_level(logging.INFO, "bolt.access")
    return lambda: [record for record in caplog.records if record.name == "bolt.access"]


async def call(text, handler=None, **options):
    async with (
        server_with(handler, tracer=AccessLog()) as server,
        bolt.AsyncClient(server.address, tracer=AccessLog()) as client,
    ):
        await client.invoke(text, **options)
    return server.address


async def test_each_end_logs_one_record(records):
    address = await call("hello")
    serving, calling = records()
    assert re.fullmatch(
        rf"client java.lang.String peer={address} outcome=ok error=None duration=\d\.\d{{6}} "
        r"queue_time=\d\.\d{6} request_size=6 response_size=6 attempts=1 oneway=False",
        calling.getMessage(),
    )
    assert (serving.rpc["side"], serving.rpc["call"]) == ("server", "java.lang.String")
    assert 0 < serving.rpc["duration"] < calling.rpc["duration"]


async def test_no_body_is_logged_even_if_an_error_quotes_it(records):
    with pytest.raises(bolt.RemoteError, match="secret"):
        await call("secret", lambda text: int(text))
    assert [record.rpc["error"] for record in records()] == ["ValueError", "RemoteError"]
    assert "secret" not in repr([vars(record) for record in records()])


async def test_a_name_forges_neither_a_line_nor_a_field(records):
    with pytest.raises(bolt.NotFoundError):
        await call("x", class_name="A outcome=ok\r\nserver %s\u2028\x1b[2J")
    serving, calling = records()
    assert serving.rpc["call"] is None
    assert calling.rpc["call"] == r"A\x20outcome\x3dok\r\nserver\x20%s\u2028\x1b[2J"
    assert calling.getMessage().isprintable()
    assert re.findall(r"outcome=(\w+)", calling.getMessage()) == ["not_found"]


async def test_a_retried_call_is_one_record(records):
    async with HandServer() as peer, bolt.AsyncClient(peer.address, tracer=AccessLog()) as client:
        pending = client.with_options(idempotent=True, timeout=60).submit("x")
        await (wire := await peer.accept()).receive()
        await wire.close()
        wire = await peer.accept()
        wire.send(reply((await wire.receive()).id, "y"))
        await pending
    assert [(record.rpc["outcome"], record.rpc["attempts"]) for record in records()] == [("ok", 2)]


def test_a_logger_that_is_off_does_not_look_at_the_call():
    log = AccessLog(logging.Logger("off", logging.WARNING))
    assert log.server_send(None) is log.client_received(None) is None
