import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
import snappy
from google.protobuf.wrappers_pb2 import Int32Value, StringValue

from bolt import serializers
from bolt.errors import SerializationError
from bolt.serializers import HESSIAN, JSON, PROTOBUF, RAW, SNAPPY, codec_for, serializer_id
from tests.peers.demo import Order, sample_order

UPPER = 41
serializers.register(
    UPPER, "upper", dumps=lambda value, _: value.upper().encode(), loads=lambda data, cls: cls(data.decode())
)


def test_ids():
    assert [serializer_id(name) for name in ("hessian", "JSON", "protobuf", "upper", 12)] == [
        1,
        12,
        11,
        41,
        12,
    ]
    assert serializer_id("hessian", "snappy") == 65
    with pytest.raises(ValueError, match="'hessian', 'json', 'protobuf', 'raw'"):
        serializer_id("yaml")
    with pytest.raises(ValueError, match="'snappy' or None"):
        serializer_id("json", "gzip")
    with pytest.raises(SerializationError, match="id 77 is unknown"):
        codec_for(77)
    with pytest.raises(ValueError, match="exists already"):
        serializers.register(JSON, dumps=print, loads=print)


def test_a_users_serializer():
    codec = codec_for(UPPER + SNAPPY, str)
    assert codec.loads(codec.dumps("hi")) == "HI"
    with pytest.raises(SerializationError, match="AttributeError"):
        codec.dumps(1)


def test_raw():
    assert codec_for(RAW).dumps(bytearray(b"ab")) == codec_for(RAW).loads(b"ab") == b"ab"
    with pytest.raises(SerializationError, match="expected bytes for the raw serializer, got str"):
        codec_for(RAW).dumps("ab")


def test_protobuf():
    codec, message = codec_for(PROTOBUF, StringValue), StringValue(value="hi")
    assert codec.loads(codec.dumps(message)) == message
    assert codec.loads(b"") == StringValue()
    assert codec_for(PROTOBUF).loads(codec_for(PROTOBUF).dumps(message)) == b"\n\x02hi"
    with pytest.raises(SerializationError, match="expected StringValue, got Int32Value"):
        codec.dumps(Int32Value())
    with pytest.raises(SerializationError, match="DecodeError"):
        codec.loads(b"\n\x09")
    with pytest.raises(SerializationError, match="needs a message class"):
        codec_for(PROTOBUF, str)


@pytest.mark.parametrize("size", [0, 1, 60, 61, 127, 128, 256, 257, 511, 512, 65536, 65537, (1 << 24) + 1])
def test_snappy_blocks_are_the_librarys(size):
    codec = codec_for(RAW + SNAPPY)
    for body in (random.Random(size).randbytes(size), b"a" * size):
        block = codec.dumps(body)
        assert snappy.uncompress(block) == codec.loads(block) == codec.loads(snappy.compress(body)) == body
        assert len(block) <= size + 10
    assert size < 512 or len(block) < size / 10


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (b"\xff\xff\xff\xff\x07", "above the frame size limit of 10000"),
        (b"\x80\x40\x00a", "cannot hold the 8192"),
        (b"", "not a Snappy block"),
        (b"\x05\x10abc", "not a Snappy block"),
        (b"\x01\x00ab", "not a Snappy block"),
        (b"\x01\xfc", "not a Snappy block"),
    ],
)
def test_bad_snappy(block, message):
    with pytest.raises(SerializationError, match=message):
        codec_for(RAW + SNAPPY, max_size=10_000).loads(block)


def test_snappy_does_not_send_what_the_peer_would_refuse():
    with pytest.raises(SerializationError, match="frame size limit"):
        codec_for(RAW + SNAPPY, max_size=10_000).dumps(bytes(10_001))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "snappy", None)
    monkeypatch.setitem(sys.modules, "google.protobuf.message", None)
    monkeypatch.delitem(sys.modules, "bolt.serializers._protobuf", raising=False)
    for id, extra in [(HESSIAN + SNAPPY, "snappy"), (PROTOBUF, "protobuf")]:
        with pytest.raises(SerializationError, match=rf"bolt-rpc\[{extra}\]") as caught:
            codec_for(id)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_optional_libraries_are_not_imported():
    optional = {"numpy", "pydantic", "attr", "msgspec", "orjson", "snappy", "google.protobuf", "zoneinfo"}
    program = f"import sys, bolt.serializers; print(sorted({optional} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_threads_share_a_codec():
    codec = codec_for(HESSIAN, tuple[Order, datetime])
    values = [(sample_order(count % 20), datetime(2024, 1, 1 + count % 28)) for count in range(2000)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda value: codec.loads(codec.dumps(value)), values)) == values
