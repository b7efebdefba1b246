"""Frames: all at once, and through a connection in pieces. The two must agree.

An input is four bytes that give the sizes of the pieces, and then the stream.
"""

from collections import Counter
from itertools import cycle

import bolt
from bolt._codec import Frame, decode_frame, encode_frame
from bolt.serializers import RAW
from fuzz.support import vectors
from fuzz.wiring import COMMAND_HEARTBEAT, COMMAND_REPLY, COMMAND_REQUEST, ONEWAY, REPLY, REQUEST, Rig

LIMITS = bolt.Limits(max_header_size=1024)
NEVER_EXPIRES = 60_000
NOTICE_ID = 0

server = bolt.Server(limits=LIMITS)
rig = Rig(server)


@server.handler("java.lang.String")
async def echo(request):
    return request if isinstance(request, bytes) else None


def check(data):
    sizes, stream = [byte or len(data) for byte in data[:4]], data[4:]
    frames, error = read_at_once(stream)
    replies, close_reason = rig.run(read_in_pieces, stream, sizes)
    if any(frame.type == REPLY and frame.id == NOTICE_ID for frame in frames):
        return  # The drain notice lets the connection close at any moment.
    assert type(close_reason) is type(error), (close_reason, error)

    requests = [frame for frame in frames if frame.type == REQUEST]
    answered = Counter(reply.id for reply in replies)
    assert all(reply.type == REPLY for reply in replies)
    assert answered <= Counter(request.id for request in requests)
    if error is None:
        assert answered >= Counter(each.id for each in requests if not 0 < each.timeout < NEVER_EXPIRES)
    echoes = Counter((each.id, each.body) for each in replies if each.status == 0 and each.serializer == RAW)
    assert echoes <= Counter((each.id, each.body) for each in requests)


def read_at_once(stream):
    frames, offset = [], 0
    try:
        while decoded := decode_frame(stream, offset, LIMITS.max_frame_size):
            frame, size = decoded
            original, again = stream[offset : offset + size], encode_frame(frame)
            assert decode_frame(again) == decoded
            assert decode_frame(original[:-1]) is None
            # A frame does not keep the command's version, which is always written as 1.
            assert again == original or original[3 + frame.protocol] != 1
            frames.append(frame)
            offset += size
    except bolt.ProtocolError as error:
        return frames, error
    return frames, None


async def read_in_pieces(wire, stream, sizes):
    offset = 0
    for size in cycle(sizes):
        if offset >= len(stream) or wire.is_closing():
            break
        await wire.send(stream[offset : offset + size])
        offset += size
        if size % 2:
            wire.connection._channel.trim()  # As the manager's timer may, between any two reads.
    return await wire.receive(), wire.connection.close_reason


def seeds():
    streams = [bytes.fromhex(each["request"] + (each["reply"] or "")) for each in vectors("frame")]
    echoed = Frame(REQUEST, COMMAND_REQUEST, 7, RAW, b"java.lang.String", b"", b"hello")
    variants = [
        echoed,
        echoed._replace(body=bytes(range(256)) * 20, protocol=2, version=2, switches=1),
        echoed._replace(header=bytes(1032)),
        echoed._replace(type=ONEWAY),
        Frame(REQUEST, COMMAND_HEARTBEAT, 8),
        Frame(REPLY, COMMAND_REPLY, NOTICE_ID),
    ]
    streams += map(encode_frame, variants)
    streams.append(encode_frame(echoed) * 60)
    return [sizes + stream for stream in streams for sizes in (bytes(4), bytes([1, 20, 3, 200]))]
