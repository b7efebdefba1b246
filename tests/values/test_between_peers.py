"""Values in real calls: between bolt peers, which agree on more forms, and with peers that do not."""

import asyncio
import subprocess
import sys
import textwrap
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import pydantic
import pytest

import bolt
from bolt import java
from tests.peers.jvm import JavaError
from tests.support import both_clients

SERVICE = """
import sys, threading
import bolt, numpy as np, pydantic
from numpy.typing import NDArray

class Patch(pydantic.BaseModel):
    name: str | None = None
    max_count: int = pydantic.Field(16, alias="maxCount")

@bolt.service("values.Lab")
class Lab:
    async def echo(self, value): return value
    async def bare(self, array: np.ndarray) -> np.ndarray: return array
    async def image(self, array: NDArray[np.uint8]) -> NDArray[np.uint8]: return array
    async def total(self, numbers: list[float]) -> float: return sum(numbers)
    async def patch(self, patch: Patch) -> Patch: return patch
    async def call_back(self, array):
        return await bolt.context().connection.invoke(array, class_name="a.Array")
"""
SERVE = """
server = bolt.Server("127.0.0.1:0")
server.add(Lab())
print(server.address, flush=True)
server.run()
"""
exec(SERVICE, names := {"__name__": __name__})
Lab, Patch = names["Lab"], names["Patch"]

WHITE = np.full((2, 2, 3), 255, np.uint8)
ODD = np.array([[1 + 2j]], np.complex64)


def server_of(service):
    server = bolt.Server("127.0.0.1:0", drain_timeout=0)
    server.add(service)
    return server


def assert_same(arrived, sent):
    np.testing.assert_array_equal(arrived, sent, strict=True)


@both_clients
@pytest.mark.parametrize(
    "options", [{}, {"serializer": "json"}, {"compression": "snappy", "protocol": 2}], ids=str
)
async def test_arrays_from_the_first_call_on(connect, options):
    large = np.random.default_rng(0).standard_normal((3, 300, 300), np.float32)
    async with server_of(Lab()) as server, connect(server.address, **options) as client:
        lab = client.proxy(Lab)
        first = await asyncio.gather(lab.bare(WHITE), lab.echo(ODD), lab.bare(large))
        for arrived, sent in zip(first, (WHITE, ODD, large), strict=True):
            assert_same(arrived, sent)
        assert_same(
            await client.call("values.Lab", "echo", np.zeros((0, 768), "f2")), np.zeros((0, 768), "f2")
        )
        assert await client.call("values.Lab", "total", np.float32([1, 2])) == 3
        assert (await lab.patch(Patch(name="x"))).model_fields_set == {"name"}


@pytest.mark.parametrize(
    "view", [lambda kept: kept, lambda kept: kept[:], lambda kept: np.broadcast_to(kept, kept.shape)]
)
async def test_a_result_that_the_handler_keeps_stays_its_own(view):
    kept = np.zeros(8 << 20, np.uint8)

    def clear_soon():
        kept[:] = 1
        asyncio.get_running_loop().call_soon(kept.fill, 0)
        return view(kept)

    @bolt.service("values.Camera")
    class Camera:
        async def frame(self) -> np.ndarray:
            return clear_soon()

    async with server_of(Camera()) as server, bolt.AsyncClient(server.address, timeout=20) as client:
        for _ in range(2):
            assert (await client.proxy(Camera).frame()).all()


async def test_an_array_in_a_call_back():
    async with server_of(Lab()) as server, bolt.AsyncClient(server.address) as client:
        client.handler("a.Array")(lambda array: array.conj())
        assert_same(await client.proxy(Lab).call_back(ODD), ODD.conj())


async def test_a_call_that_waits_for_a_connection_that_dies():
    async def hang_up(reader, writer):
        await reader.read(1)
        writer.close()

    rude = await asyncio.start_server(hang_up, "127.0.0.1", 0)
    async with rude, bolt.AsyncClient(f"127.0.0.1:{rude.sockets[0].getsockname()[1]}", timeout=0.3) as client:
        with pytest.raises((bolt.ConnectionLostError, bolt.ConnectError, bolt.CallTimeoutError)) as caught:
            await client.proxy(Lab).bare(ODD)
    assert not caught.value.may_have_run


@both_clients
async def test_the_last_release_gets_javas_arrays(last_release, connect):
    with last_release(SERVICE + SERVE) as server:
        async with connect((await asyncio.to_thread(server.stdout.readline)).strip(), timeout=20) as client:
            lab = client.proxy(Lab)
            for unfit in (WHITE, ODD):
                with pytest.raises(bolt.SerializationError, match="cannot hold") as caught:
                    await lab.bare(unfit)
                assert not caught.value.may_have_run
            assert_same(await lab.image(WHITE), WHITE)
            assert_same(await lab.bare(np.eye(2)), np.eye(2))
            for serializer in ("hessian", "json"):
                for patch in (Patch(name="x"), Patch(maxCount=700)):
                    assert await client.with_options(serializer=serializer).proxy(Lab).patch(patch) == patch


async def test_an_array_may_change_once_its_call_is_made(last_release):
    with last_release(SERVICE + SERVE) as old:
        async with server_of(Lab()) as new:
            for address in (new.address, (await asyncio.to_thread(old.stdout.readline)).strip()):
                async with bolt.AsyncClient(address, timeout=20) as client:
                    array = WHITE.copy()
                    future = client.method(Lab.image).submit(array)
                    array[:] = 0
                    assert_same(await future, WHITE)


async def test_serving_the_last_release(last_release):
    program = SERVICE + textwrap.dedent("""
        with bolt.Client(sys.argv[1], timeout=20) as client:
            lab = client.proxy(Lab)
            image = lab.image(np.full((1, 2), 255, np.uint8))
            print(image.tolist(), lab.patch(Patch(maxCount=700)).max_count)
    """)
    async with server_of(Lab()) as server:
        with last_release(program, server.address) as client:
            assert await asyncio.to_thread(client.stdout.readline) == "[[255, 255]] 700\n"


def test_a_server_without_numpy_gets_lists(tmp_path):
    program = """
import sys, bolt

@bolt.service
class Lab:
    async def look(self, value): return [sum(value), "numpy" in sys.modules]
"""
    (tmp_path / "lab.py").write_text(program + SERVE)
    with subprocess.Popen([sys.executable, tmp_path / "lab.py"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with bolt.Client(server.stdout.readline().strip(), timeout=20) as client:
                for service in ("lab.Lab", "__main__.Lab"):
                    assert client.call(service, "look", np.arange(3)) == [3, False]
        finally:
            server.kill()


def test_java_gets_its_primitive_arrays(java_server, dialect):
    with bolt.Client(java_server.address(), dialect=dialect) as client:
        for array in (np.eye(3, dtype="f4"), np.int8([[[1, -1]]])):
            assert_same(client.invoke(array, class_name="peer.Echo", returns=np.ndarray), array)
        assert client.invoke(np.eye(2, dtype="f4"), class_name="peer.ClassOf") == "[[F"
        with pytest.raises(bolt.SerializationError, match="cannot hold complex64"):
            client.invoke(ODD, class_name="peer.Echo")


def test_java_gets_the_items_that_a_signature_names(java_provider, dialect):
    item = {"sku": "a", "quantity": 2}
    with bolt.Client(java_provider.address(), dialect=dialect) as client:
        signature = ["List<demo.Item>", "Map<Long, demo.Item>"]
        assert client.call("demo.Shop", "count", [item], {1: item}, signature=signature) == 4


class Line(pydantic.BaseModel):
    count: int = pydantic.Field(gt=0)


@bolt.service("values.Basket")
class Basket:
    async def add(self, id: Annotated[int, pydantic.Field(gt=0)], lines: list[Line]) -> None: ...

    async def one(self, first: Line) -> None: ...

    async def total(self, lines: list[Line], last: Line) -> int:
        return sum(line.count for line in (*lines, last))

    async def classes(self, items) -> list[str]:
        return [java.class_name_of(each) for each in items]


@pytest.mark.parametrize("serializer", ["hessian", "json"])
async def test_the_caller_gets_every_error_as_data(serializer):
    async with (
        server_of(Basket()) as server,
        bolt.AsyncClient(server.address, serializer=serializer) as client,
    ):
        with pytest.raises(bolt.SerializationError) as caught:
            await client.call("values.Basket", "add", 0, [{"count": 0}, {"count": 1}, {}])
        too_small = {"type": "greater_than", "msg": "Input should be greater than 0"}
        assert caught.value.errors == [
            too_small | {"loc": ("id",)},
            too_small | {"loc": ("lines", 0, "count")},
            {"type": "missing", "msg": "Field required", "loc": ("lines", 2, "count")},
        ]
        with pytest.raises(bolt.SerializationError) as caught:
            await client.call("values.Basket", "one", {"count": 0})
        assert caught.value.errors == [too_small | {"loc": ("first", "count")}]


async def test_a_generic_consumer_sends_maps_and_reads_errors(jvm, dialect):
    server = bolt.Server("127.0.0.1:0", dialect=dialect, drain_timeout=0)
    server.add(Basket())
    call = partial(jvm.call, "values.Generic.call", service="values.Basket", method="total")
    async with server:
        call = partial(call, address=server.address, types=["java.util.List", "a.Line"])
        assert await asyncio.to_thread(call, arguments=[[{"count": 1}], {"count": 2}]) == "3"
        with pytest.raises(JavaError) as caught:
            await asyncio.to_thread(call, arguments=[[], {"count": 0}])
    assert "last.count: Input should be greater than 0" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("spelt", "items", "name"),
    [
        ("List<Integer>", [1], "java.lang.Integer"),
        ("List<Long>", [1], "java.lang.Long"),
        ("Set<? extends Double>", [1], "java.lang.Double"),
        ("Collection<a.Item>", ({"sku": "a"},), "a.Item"),
        ("Map<Integer, List<String>>", {1: ["a"]}, "java.lang.Integer"),
    ],
)
async def test_type_arguments_in_a_signature(spelt, items, name):
    async with server_of(Basket()) as server, bolt.AsyncClient(server.address) as client:
        await client.call("values.Basket", "classes", items, signature=[spelt.partition("<")[0]])
        assert await client.call("values.Basket", "classes", items, signature=[spelt]) == [name]


@dataclass
class Job:
    run: Callable[[], None]


@pytest.mark.parametrize(
    ("parameter", "result"), [(int, range), (list[Job], None), (int, list[int] | set[int])]
)
def test_a_service_whose_types_cannot_travel_is_refused(parameter, result, monkeypatch):
    monkeypatch.setattr(bolt.serializers, "_registered", {})

    @bolt.service("values.Unfit")
    class Unfit:
        def work(self, given: parameter) -> result: ...

    with pytest.raises(TypeError, match=r"annotations of .*Unfit\.work cannot be used"):
        bolt.Server("127.0.0.1:0").add(Unfit())
