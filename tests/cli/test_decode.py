import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolt import hessian
from bolt._cli.captures import captured_bytes
from bolt._cli.frames import explain
from bolt._cli.terminal import json_text
from bolt._codec import Frame, encode_frame, encode_headers
from bolt._sofarpc import bodies, wire
from bolt._sofarpc.declarations import service_of
from bolt._sofarpc.protocol import RequestWriter
from bolt.limits import Limits
from bolt.serializers import HESSIAN, JSON, SNAPPY, codec_for
from bolt.serializers._format import Format
from tests.cli.app import ESCAPES
from tests.interop.shops import Shop
from tests.peers.demo import Item
from tests.support import REQUEST, reply, request

VECTORS = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "vectors/frame-vectors.jsonl").read_text().splitlines()
]
FRAME = encode_frame(request(1, "ab cd 12"))
PASTED = {
    "xxd": """
        00000000: 0101 0001 0100 0000 0101 0000 2710 0010  ............'...
        00000010: 0000 0000 0009 6a61 7661 2e6c 616e 672e  ......java.lang.
        00000020: 5374 7269 6e67 0861 6220 6364 2031 32    String.ab cd 12
    """,
    "hexdump -C": """
        $ hexdump -C frame.bin
        00000000  01 01 00 01 01 00 00 00  01 01 00 00 27 10 00 10  |............'...|
        00000010  00 00 00 00 00 09 6a 61  76 61 2e 6c 61 6e 67 2e  |......java.lang.|
        00000020  53 74 72 69 6e 67 08 61  62 20 63 64 20 31 32     |String.ab cd 12|
        0000002f
    """,
    "od -tx1": """
        0000000 01 01 00 01 01 00 00 00 01 01 00 00 27 10 00 10
        0000020 00 00 00 00 00 09 6a 61 76 61 2e 6c 61 6e 67 2e
        0000040 53 74 72 69 6e 67 08 61 62 20 63 64 20 31 32
        0000057
    """,
    "Wireshark": """
        0000   01 01 00 01 01 00 00 00 01 01 00 00 27 10 00 10   ............'...
        0010   00 00 00 00 00 09 6a 61 76 61 2e 6c 61 6e 67 2e   ......java.lang.
        0020   53 74 72 69 6e 67 08 61 62 20 63 64 20 31 32      String.ab cd 12
    """,
    "bare": FRAME.hex(),
    "wrapped": textwrap.fill(FRAME.hex().upper(), 31),
    "spaces": FRAME.hex(" "),
    "colons": FRAME.hex(":"),
    "dashes": FRAME.hex("-"),
    "one 0x": f"0x{FRAME.hex()}",
    "C": "{" + ", ".join(map(hex, FRAME)) + "};",
    "escapes": "".join(f"\\x{byte:02x}" for byte in FRAME),
    "Python": repr(FRAME),
}


@pytest.fixture
def decode(cli):
    def run(*parts, code=0):
        data = b"".join(each if isinstance(each, bytes) else encode_frame(each) for each in parts)
        outcome = cli("decode", "--json", stdin=data)
        assert outcome.code == cli("decode", stdin=data).code == code
        return json.loads(outcome.out)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("style", PASTED)
def test_hex_as_people_paste_it(style, encoding):
    assert captured_bytes(PASTED[style].replace("\n", "\r\n").encode(encoding)) == FRAME


def test_both_directions_of_a_stream():
    dump = "00000000  01 02   ..\n    00000000  03 04   ..\n00000002  05   .\n    00000002  06   .\n"
    assert captured_bytes(dump.encode()) == bytes([1, 2, 3, 4, 5, 6])


def test_rows_that_a_dump_left_out_as_repeats():
    dump = f"00000000  {'61 ' * 8} {'62 ' * 8} |aaaaaaaabbbbbbbb|\n*\n00000030  61 62   |ab|\n00000032\n"
    assert captured_bytes(dump.encode()) == b"aaaaaaaabbbbbbbb" * 3 + b"ab"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no bytes"),
        ("01010", "odd number"),
        ("01 01\n0g", "line 2: '0g' is not hex"),
        ("[1, 1, 0, -5]", "two digits for each byte"),
        ("0000000 0101 0100", "use hexdump -C"),
        ("00000000: 0101  ..\n00000020: 0101  ..", "line 2: the offset 00000020"),
        ("00000000: 0101  ..\nand so on", "line 2: 'and so on' is not a row"),
        ("b'\\x01", "not one whole literal"),
    ],
)
def test_mistakes(cli, text, complaint):
    assert complaint in cli("decode", stdin=text.encode()).complaint(2)


def test_text_from_a_file(cli, tmp_path):
    (tmp_path / "frame.bin").write_bytes(FRAME)
    assert cli("decode", tmp_path / "frame.bin").out.splitlines() == [
        "request at offset 0, 47 bytes",
        "  id: 1",
        "  protocol: 1",
        "  timeout_ms: 10000",
        "  serializer: hessian",
        "  class: java.lang.String",
        "  dialect: 3 or 4",
        '  body: "ab cd 12"',
    ]


def test_every_frame_that_java_sent(decode):
    frames = [
        bytes.fromhex(each[side]) for each in VECTORS for side in ("request", "reply") if each.get(side)
    ]
    explained = decode(*frames)
    assert [each["size"] for each in explained] == list(map(len, frames))
    assert explained[2]["body"]["items"][1]["sku"] == "SKU-1001"
    assert {"SERVER_EXCEPTION", "SUCCESS"} <= {each.get("status") for each in explained}
    assert {"heartbeat request", "oneway request"} <= {each["kind"] for each in explained}


@pytest.mark.parametrize("serializer", [HESSIAN, HESSIAN + SNAPPY])
@pytest.mark.parametrize("dialect", [3, 4])
def test_an_envelope_and_its_arguments(decode, dialect, serializer):
    shop, format, item = service_of(Shop), Format(serializer, dialect, Limits()), Item("A", 2, 0.5, True)
    writer = bodies.compressing(RequestWriter(shop.key, shop.methods["count"], format), format)
    body = writer.dumps((([item], {7: item}), 0))
    (frame,) = decode(Frame(REQUEST, 1, 1, serializer, wire.REQUEST_CLASS.encode(), b"", body))
    shown = {"@class": "demo.Item", "sku": "A", "quantity": 2, "price": 0.5, "gift": True}
    assert (frame["dialects"], frame["body"]["methodName"]) == ([dialect], "count")
    assert frame["body"]["arguments"] == [[shown], {"@class": "java.util.HashMap", "@entries": [[7, shown]]}]


def test_other_serializers(decode):
    as_json, unknown = decode(
        Frame(REQUEST, 1, 1, JSON + SNAPPY, body=codec_for(JSON + SNAPPY).dumps({"a": "b" * 600})),
        Frame(REQUEST, 1, 2, 40, body=b"\x08\x01"),
    )
    assert (as_json["compression"], as_json["body"]) == ("snappy", {"a": "b" * 600})
    assert (unknown["serializer"], unknown["unread"]) == (40, "0801")


def test_a_truncated_frame_shows_what_it_has(decode):
    whole, cut = decode(FRAME, FRAME[:-3], code=1)
    assert (whole["problems"], cut["class"]) == ([], "java.lang.String")
    assert cut["problems"] == ["truncated: 44 of the frame's 47 bytes are here"]
    assert "truncated" in decode(FRAME[:10], code=1)[0]["problems"][0]


def test_it_goes_on_after_damage(decode):
    checked = encode_frame(reply(2, "hello", protocol=2, version=2, switches=1))
    bad_body = request(3)._replace(body=hessian.dumps("hello")[:-1])
    junk, bad_crc, unread, good = decode(
        b"GET /\0", checked.replace(b"hello", b"jello"), bad_body, FRAME, code=1
    )
    assert (junk["kind"], junk["size"]) == ("no frame", 6)
    assert (bad_crc["body"], bad_crc["problems"][0][:7]) == ("jello", "bad CRC")
    assert (unread["unread"], good["body"]) == ("0568656c6c", "ab cd 12")


def test_a_peers_text_stays_text(cli):
    frame = request(1, ESCAPES, class_name=ESCAPES.encode(), header=encode_headers({ESCAPES: ESCAPES}))
    lines = cli("decode", stdin=encode_frame(frame)).out.split("\n")
    assert all(line.isprintable() for line in lines)
    assert sum("[bold]" in line for line in lines) == 3


@settings(deadline=None, max_examples=200)
@given(
    st.sampled_from(VECTORS),
    st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=4),
    st.integers(1, 900),
)
def test_damaged_bytes_are_all_accounted_for(vector, changes, size):
    whole = bytes.fromhex(vector["request"] + (vector.get("reply") or ""))
    data = bytes(changes.get(index, byte) for index, byte in enumerate(whole[:size]))
    assert sum(each["size"] for each in json.loads(json_text(list(explain(data, (3, 4)))))) == len(data)
