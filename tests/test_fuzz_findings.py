"""What the fuzzers and fuzz.growth have found. A failure here may be a hang or a crash."""

import subprocess
import sys
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import pydantic
import pytest

from bolt import java, serializers
from bolt._sofarpc import wire
from bolt._sofarpc.protocol import response_codec
from bolt.errors import SerializationError
from bolt.hessian import dumps, loads
from bolt.limits import Limits
from bolt.serializers._format import Format
from fuzz.keys import as_map, crowded
from tests.services.support import Stock, server_of
from tests.services.test_envelope import ask, envelope
from tests.support import wire_to

T = TypeVar("T")


class Short(pydantic.BaseModel):
    items: Annotated[list[Any], pydantic.Field(max_length=0)]


@dataclass
class Page(Generic[T]):
    content: T | None


def doubled(levels=40):
    """A few bytes a level, but its repr has 2 ** levels leaves."""
    value = None
    for _ in range(levels):
        value = java.Object("a.Pair", {"left": value, "right": value})
    return value


def test_a_value_that_pydantic_refuses_is_not_spelt_out():
    with pytest.raises(SerializationError, match="items: List should have at most 0 items") as caught:
        loads(dumps(java.Object("a.Short", {"items": [doubled()]})), Short)
    assert caught.value.__cause__ is None  # A traceback would spell it out too.


@pytest.mark.parametrize("kind", [int, float])
def test_keys_that_probe_the_same_slots(kind):
    keys = crowded(100_000)
    with pytest.raises(SerializationError, match="colliding keys"):
        loads(as_map(map(kind, keys)))
    assert len(loads(as_map(kind(key << 32) for key in keys))) == len(keys)


def test_max_depth_cannot_be_set_past_the_stack():
    with pytest.raises(ValueError, match="max_depth cannot exceed"):
        loads(b"N", max_depth=50_000)
    with pytest.raises(ValueError, match="max_depth cannot exceed"):
        serializers.codec_for(serializers.HESSIAN, max_depth=50_000)


def test_an_optional_type_variable_is_boxed():
    assert b"ShortHandle" in dumps(Page(1), Page[java.Short], dialect=4)


def test_a_boxed_float_has_32_bits():
    boxed = java.Object("com.caucho.hessian.io.FloatHandle", {"_value": 0.468})
    assert loads(dumps(boxed)) == 0.46799999475479126


def test_a_fork_while_another_thread_makes_a_plan():
    program = """
import os, signal, threading
from bolt.hessian import _planner, dumps

holding, forking = threading.Event(), threading.Event()
os.register_at_fork(before=forking.set)

def hold():
    with _planner._lock:
        holding.set()
        forking.wait()

threading.Thread(target=hold).start()
holding.wait()
if os.fork() == 0:
    signal.alarm(10)
    dumps({}, dict[bytes, list[float]])
    os._exit(0)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], check=True, timeout=60)


@pytest.mark.parametrize("target", ["frames", "headers", "hessian", "envelopes"])
def test_the_fuzzers_accept_their_seeds(target):
    program = f"from fuzz.{target} import check, seeds; assert [check(seed) for seed in seeds()]"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=100, capture_output=True)


async def ask_with(properties):
    async with server_of(Stock()) as server, wire_to(server.address) as peer:
        reply = await ask(peer, envelope("name", requestProps=properties), {})
    return loads(reply.body)


async def test_properties_cannot_multiply_a_long_key():
    refusal = await ask_with({"k" * 4000: dict.fromkeys(map(str, range(4000)), "")})
    assert "requestProps exceeds max_header_size (32767)" in refusal.message


async def test_properties_that_are_no_text_are_not_spelt_out():
    response = await ask_with({doubled(): "a", "b": {doubled(): "c"}, "d": 1 << 100_000})
    assert response.appResponse == "stock"


def test_an_error_text_that_is_no_text_is_not_spelt_out():
    body = dumps(java.Object(wire.RESPONSE_CLASS, {"errorMsg": doubled(), "appResponse": None}))
    with pytest.raises(SerializationError, match="errorMsg: expected str, got Object"):
        response_codec(Any, Format(serializers.HESSIAN, 3, Limits())).loads(body)


def test_an_error_text_is_searched_in_linear_time():
    assert not wire.is_miss("RPC-020050014: " * 200_000)
