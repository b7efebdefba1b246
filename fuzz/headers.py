"""The header map, against a plain reading of its layout. An input is the map."""

from struct import error as Truncated
from struct import pack, unpack_from

from bolt._codec import decode_headers, encode_headers
from bolt._sofarpc import wire
from bolt.errors import SerializationError


def check(data):
    try:
        headers = decode_headers(data)
    except SerializationError:
        headers = None
    assert headers == expected(data)
    if headers is not None:
        assert list(decode_headers(encode_headers(headers)).items()) == list(headers.items())
        assert decode_headers(data + encode_headers({"last": "wins"})) == {**headers, "last": "wins"}


def expected(data):
    """The map, or None if the data is not one."""
    texts, offset = [], 0
    try:
        while offset < len(data):
            (size,) = unpack_from(">i", data, offset)
            texts.append(None if size < 0 else unpack_from(f"{size}s", data, offset + 4)[0])
            offset += 4 + max(size, 0)
        pairs = zip(texts[::2], texts[1::2], strict=True)
        return {key.decode(): value.decode() for key, value in pairs if None not in (key, value)}
    except (Truncated, ValueError):
        return None


def seeds():
    maps = [{}, {"": ""}, {"名": "张伟 \U0001f600"}, {wire.SERVICE: "demo.Shop:1.0", wire.METHOD: "echo"}]
    encoded = [encode_headers(each) for each in maps]
    return [*encoded, b"".join(encoded), encoded[2] + pack(">i1si", 1, b"k", -1), pack(">ii", -1, -1)]
