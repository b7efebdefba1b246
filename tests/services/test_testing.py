"""`bolt.testing`, used as in a user's own tests."""

import threading
from unittest.mock import create_autospec

import pytest

import bolt
import bolt.testing
from tests.services.support import Line, SoldOut, Stock
from tests.services.test_context import Back


def test_a_fake_is_served_with_real_serialization():
    class Fake(Stock):
        def get_line(self, sku, count):
            return Line(sku, count * 2**30)

    threads = set(threading.enumerate())
    with bolt.testing.serve(Fake()) as server, bolt.Client(server.address) as client:
        assert client.proxy(Stock).get_line("a") == Line("a", 2**30)
        with pytest.raises(bolt.SerializationError, match="unit_count"):
            client.proxy(Stock).get_line("a", 2)
    assert {thread.name for thread in set(threading.enumerate()) - threads} <= {"bolt-executor"}


async def test_a_mock_is_served_to_an_async_client():
    mock = create_autospec(Stock, instance=True)
    mock.name.return_value, mock.reserve.side_effect = "mock", SoldOut("a")
    mock.get_line.return_value = Line("b", 2)
    with bolt.testing.serve(mock) as server:
        async with bolt.AsyncClient(server.address) as client:
            assert await client.proxy(Stock).name() == "mock"
            assert await client.proxy(Stock).get_line("a") == Line("b", 2)
            with pytest.raises(SoldOut):
                await client.proxy(Stock).reserve("a")
    mock.reserve.assert_called_once_with("a")


def test_a_server_that_cannot_start_raises():
    server = bolt.Server("127.0.0.1:0")
    server.on_start(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError), bolt.testing.serve(server=server):
        pass


async def test_a_handler_runs_under_a_made_up_context():
    with bolt.testing.context(headers={"tenant": "a"}, baggage={"trip": "1"}, timeout=60) as context:
        headers, baggage, remaining = await Back().look()
    assert (headers["tenant"], baggage) == ("a", {"trip": "1"})
    assert 0 < remaining <= 60
    assert context.response_headers == {"served-by": "back"}
    with pytest.raises(RuntimeError, match="inside a handler"):
        bolt.context()
    with bolt.testing.context(timeout=0):
        assert bolt.context().cancelled
