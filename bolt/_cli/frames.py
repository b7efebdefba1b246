"""Explains captured frames. Whatever is broken is named, and all that can still be read is shown."""

import re
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from bolt import serializers
from bolt._codec import Frame, decode_frame, decode_headers
from bolt._sofarpc import bodies, wire
from bolt._sofarpc.protocol import read_any_request
from bolt.errors import ProtocolError, SerializationError, Status
from bolt.limits import Limits
from bolt.serializers._format import Format
from bolt.serializers._json_plain import to_json

Explanation = dict[str, Any]

_REPLY, _HEARTBEAT = 0, 0
_KINDS = ("reply", "request", "oneway request")
_SERIALIZERS = {serializers.serializer_id(name): name for name in ("hessian", "protobuf", "json", "raw")}
_STATUSES = {status.value: status.name for status in Status}
_LENGTHS = struct.Struct(">hhi")
_CRC_SIZE = 4
# The protocol, the type, the command and the command's version.
_FRAME_START = re.compile(rb"(?=(\x01|\x02[\x01\x02])[\x00-\x02]\x00[\x00-\x02]\x01)")


def explain(data: bytes, dialects: tuple[int, ...]) -> Iterator[Explanation]:
    """One explanation for each frame, and for each stretch of bytes that is none."""
    offset = 0
    while offset < len(data):
        explanation = _explain_next(data, offset, dialects)
        yield explanation
        offset += explanation["size"]


def _explain_next(data: bytes, offset: int, dialects: tuple[int, ...]) -> Explanation:
    left, problem = len(data) - offset, None
    try:
        if decoded := decode_frame(data, offset):
            return {"offset": offset, "size": decoded[1], **_explain_frame(decoded[0], dialects)}
    except ProtocolError as error:
        problem = str(error)
    if layout := _layout(data, offset):
        frame, size = _salvage(data, offset, layout), sum(layout)
        problem = problem or f"truncated: {left} of the frame's {size} bytes are here"
        explanation = _explain_frame(frame, dialects)
        return {"offset": offset, "size": min(size, left), **explanation, "problems": [problem]}
    size = _next_frame(data, offset + 1) - offset
    problem = problem or "truncated: the bytes end within a frame's fixed part"
    unread = data[offset : offset + size].hex()
    return {"offset": offset, "size": size, "kind": "no frame", "unread": unread, "problems": [problem]}


def _layout(data: bytes, offset: int) -> tuple[int, ...] | None:
    """The sizes of the fixed part, class, header, body and CRC, if a frame starts here."""
    if not _FRAME_START.match(data, offset):
        return None
    extended = data[offset] == 2
    fixed_size = (20 if data[offset + 1 + extended] == _REPLY else 22) + 2 * extended
    if len(fixed := data[offset : offset + fixed_size]) < fixed_size:
        return None
    sizes = _LENGTHS.unpack(fixed[-_LENGTHS.size :])
    has_crc = extended and _has_crc(version=fixed[1], switches=fixed[11])
    return (fixed_size, *sizes, _CRC_SIZE * has_crc) if min(sizes) >= 0 else None


def _has_crc(version: int, switches: int) -> bool:
    return version == 2 and bool(switches & 1)


def _salvage(data: bytes, offset: int, layout: tuple[int, ...]) -> Frame:
    """What there is of a frame that is cut short or fails its CRC."""
    bounds = pairwise(accumulate(layout, initial=offset))
    fixed, class_name, header, body, _ = (data[start:end] for start, end in bounds)
    # The same fixed part with nothing after it, in a version that has no CRC, is a frame that decodes.
    start, version = (b"\x02\x01", fixed[1]) if fixed[0] == 2 else (fixed[:2], 0)
    empty = decode_frame(start + fixed[2 : -_LENGTHS.size] + bytes(_LENGTHS.size))
    assert empty is not None
    return empty[0]._replace(version=version, class_name=class_name, header=header, body=body)


def _next_frame(data: bytes, start: int) -> int:
    for match in _FRAME_START.finditer(data, start):
        if (layout := _layout(data, match.start())) and match.start() + sum(layout) <= len(data):
            return match.start()
    return len(data)


def _explain_frame(frame: Frame, dialects: tuple[int, ...]) -> Explanation:
    kind = _KINDS[frame.type]
    found: Explanation = {
        "kind": f"heartbeat {kind}" if frame.command == _HEARTBEAT else kind,
        "id": frame.id,
        "protocol": frame.protocol,
    }
    if frame.protocol == 2:
        found |= {"version": frame.version, "crc": _has_crc(frame.version, frame.switches)}
    if frame.type == _REPLY:
        found["status"] = _STATUSES.get(frame.status, frame.status)
    elif frame.timeout > 0:
        found["timeout_ms"] = frame.timeout
    plain = frame.serializer & ~serializers.SNAPPY
    found["serializer"] = _SERIALIZERS.get(plain, plain)
    if frame.serializer & serializers.SNAPPY:
        found["compression"] = "snappy"
    if frame.class_name:
        found["class"] = frame.class_name.decode(errors="backslashreplace")
    problems = []
    try:
        if frame.header:
            found["headers"] = decode_headers(frame.header)
    except SerializationError as error:
        found["unread_header"] = frame.header.hex()
        problems.append(str(error))
    try:
        if frame.body:
            found |= _explain_body(frame, found.get("headers", {}), dialects)
    except SerializationError as error:
        found["unread"] = frame.body.hex()
        problems.append(str(error))
    return found | {"problems": problems}


def _explain_body(frame: Frame, headers: dict[str, str], dialects: tuple[int, ...]) -> Explanation:
    format = Format(frame.serializer, dialects[0], Limits())
    if bodies.has_envelope(format):
        return _explain_hessian(frame, dialects)
    if headers.get(wire.FAILED) == "true":
        return {"body": bodies.read_bare_failure(frame.body, format).text}
    if format.plain_serializer == serializers.JSON:
        return {"body": to_json(format.codec(Any).loads(frame.body))}
    raw = format.using(serializers.RAW | frame.serializer & serializers.SNAPPY)
    return {"unread": raw.codec(bytes).loads(frame.body).hex()}


def _explain_hessian(frame: Frame, dialects: tuple[int, ...]) -> Explanation:
    """A frame does not say which dialect it holds, so each is tried."""
    readings, errors = {}, []
    for dialect in dialects:
        try:
            readings[dialect] = _read_hessian(frame, Format(frame.serializer, dialect, Limits()))
        except SerializationError as error:
            errors.append(f"in dialect {dialect}, {error}")
    if not readings:
        raise SerializationError("; ".join(errors))
    (first, body), *others = readings.items()
    differing = {f"body_in_dialect_{dialect}": other for dialect, other in others if other != body}
    return {"dialects": [first] if differing else list(readings), "body": body, **differing}


def _read_hessian(frame: Frame, format: Format) -> Any:
    if frame.type == _REPLY or frame.class_name != wire.REQUEST_CLASS.encode():
        return to_json(format.codec(Any).loads(frame.body))
    body = (
        format.using(serializers.RAW | format.serializer & serializers.SNAPPY).codec(bytes).loads(frame.body)
    )
    envelope, arguments = read_any_request(body, format)
    return to_json(envelope | {"arguments": arguments})
