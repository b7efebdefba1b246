"""Frames, the header map and CRC32. These calls also build Python objects, which a connection does not."""

import random
import zlib

import pytest

from bolt._codec import Frame, crc32, decode_frame, decode_headers, encode_frame, encode_headers

FRAMINGS = {"protocol 1": {}, "with CRC": {"protocol": 2, "version": 2, "switches": 1}}
HEADERS = {
    "4 pairs": {f"sofa_head_key_{n}": "com.shop.Orders:1.0" for n in range(4)},
    "400 pairs": {f"key-{n}": f"value-{n}" for n in range(400)},
    "4 Chinese pairs": {f"键{n}": "蚂蚁金服" * 4 for n in range(4)},
}


@pytest.fixture(params=[128, 1 << 20])
def body(request):
    return random.Random(0).randbytes(request.param)


@pytest.fixture(params=FRAMINGS)
def frame(request, body):
    return Frame(1, 1, 7, class_name=b"java.lang.String", body=body, timeout=3000, **FRAMINGS[request.param])


@pytest.mark.benchmark(group="frames")
def test_encode_frame(benchmark, frame):
    assert decode_frame(benchmark(encode_frame, frame))[0] == frame


@pytest.mark.benchmark(group="frames")
def test_decode_frame(benchmark, frame):
    data = encode_frame(frame)
    assert benchmark(decode_frame, data) == (frame, len(data))


@pytest.mark.benchmark(group="header map")
@pytest.mark.parametrize("name", HEADERS)
def test_encode_headers(benchmark, name):
    assert decode_headers(benchmark(encode_headers, HEADERS[name])) == HEADERS[name]


@pytest.mark.benchmark(group="header map")
@pytest.mark.parametrize("name", HEADERS)
def test_decode_headers(benchmark, name):
    assert benchmark(decode_headers, encode_headers(HEADERS[name])) == HEADERS[name]


@pytest.mark.benchmark(group="CRC32")
@pytest.mark.parametrize("function", [crc32, zlib.crc32], ids=["bolt", "zlib"])
def test_crc32(benchmark, function, body):
    assert benchmark(function, body) == zlib.crc32(body)
