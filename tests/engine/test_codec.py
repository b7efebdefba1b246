import json
import random
import struct
import zlib
from pathlib import Path

import pytest

from bolt import ProtocolError, SerializationError
from bolt._codec import Frame, crc32, decode_frame, decode_headers, encode_frame, encode_headers
from tests.support import request

VECTORS = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "vectors/frame-vectors.jsonl").read_text().splitlines()
]
CAPTURED = {
    f"{vector['name']}: {side}": bytes.fromhex(vector[side])
    for vector in VECTORS
    for side in ("request", "reply")
    if vector[side]
}


@pytest.mark.parametrize("name", CAPTURED)
def test_captured_frames_decode_and_encode_to_the_same_bytes(name):
    data = CAPTURED[name]
    frame, size = decode_frame(data + b"\x01next")
    assert size == len(data)
    assert encode_frame(frame) == data
    assert all(decode_frame(data[:cut]) is None for cut in range(len(data)))


def test_fields_of_captured_frames():
    hello = Frame(1, 1, 1, 1, b"java.lang.String", b"", b"\x05hello", timeout=3000)
    assert decode_frame(CAPTURED["protocol 1: echo of the string hello: request"])[0] == hello
    checked = decode_frame(CAPTURED["protocol 2 version 2: echo of the string hello: request"])[0]
    assert checked == hello._replace(protocol=2, version=2, switches=1)
    assert decode_frame(CAPTURED["protocol 1: handler throws: reply"])[0].status == 2


def test_any_flipped_bit_in_a_body_fails_the_crc():
    data = encode_frame(request(1, protocol=2, version=2, switches=1))
    for bit in range(24 * 8, len(data) * 8):
        broken = bytearray(data)
        broken[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ProtocolError, match="bad CRC"):
            decode_frame(bytes(broken))


@pytest.mark.parametrize("size", [0, 1, 63, 5121, 1 << 20])
def test_crc32_is_zlibs(size):
    data = random.Random(size).randbytes(size)
    assert crc32(data) == zlib.crc32(data)


@pytest.mark.parametrize("headers", [{}, {"": ""}, {"键": "值😀", "a": "b\n"}])
def test_headers_round_trip(headers):
    assert decode_headers(encode_headers(headers)) == headers


def text(value):
    return struct.pack(">i", len(value)) + value


@pytest.mark.parametrize("length", [-1, -2, -(2**31)])
def test_a_negative_length_is_a_null_that_drops_its_pair(length):
    null = struct.pack(">i", length)
    assert decode_headers(text(b"a") + null + null + text(b"b") + text(b"c") + text(b"d")) == {"c": "d"}


@pytest.mark.parametrize(
    "data", [b"\0", text(b"key"), text(b"key") + text(b"value")[:-1], b"\x7f\xff\xff\xff", text(b"\xff") * 2]
)
def test_a_broken_header_map_is_refused(data):
    with pytest.raises(SerializationError, match="header map"):
        decode_headers(data)


@pytest.mark.parametrize("value", [7, None, b"x", "\ud800"])
def test_a_header_must_be_text(value):
    with pytest.raises(SerializationError, match="header 'key'"):
        encode_headers({"key": value})
