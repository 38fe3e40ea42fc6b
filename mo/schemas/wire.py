"""The one piece of wire-level protobuf: it cuts large weights out of a message, and notes where they lie."""

from collections.abc import Callable, Iterator, Mapping
from os import SEEK_END
from typing import BinaryIO, TypeAlias

from google.protobuf.message import DecodeError

from ..errors import Error

# For each message on the way to a weight, the numbers of the fields that lead on, each with the message in it. The
# weight's own field has a function, which turns its offset and length into the serialized fields that replace it.
Routes: TypeAlias = Mapping[str, Mapping[int, str | Callable[[int, int], bytes]]]

LARGE_BYTES = 4096
MAX_NESTING = 100  # of messages; protobuf's own limit

_LENGTH_DELIMITED = 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_WINDOW = 2**14  # bytes that are searched for fields at a time
_LONGEST_HEADER = 20  # a tag and a length


def without_weights(file: BinaryIO, routes: Routes, message: str) -> bytes:
    """The serialized `message`, with a note in place of each large weight. A damaged one raises `DecodeError`."""
    try:
        return b"".join(_pieces(file, 0, file.seek(0, SEEK_END), routes, message, 0))
    except IndexError:
        raise DecodeError from None


def _pieces(file: BinaryIO, copied: int, end: int, routes: Routes, message: str, depth: int) -> Iterator[bytes]:
    if depth > MAX_NESTING:
        raise Error("its bodies are nested too deeply")
    for header, tag, start, stop in _large_fields(file, copied, end):
        route = routes[message].get(tag >> 3)
        if route is None:
            continue
        yield _read(file, copied, header)
        if isinstance(route, str):
            inner = b"".join(_pieces(file, start, stop, routes, route, depth + 1))
            yield varint(tag) + varint(len(inner)) + inner
        else:
            yield route(start, stop - start)
        copied = stop
    yield _read(file, copied, end)


def _large_fields(file: BinaryIO, position: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Yields where each large field's header lies, its tag, and where its content starts and stops."""
    while position < end:
        window, at = _read(file, position, position + _WINDOW + _LONGEST_HEADER), 0
        limit = min(_WINDOW, end - position)
        while at < limit:
            tag, length = window[at], window[at + 1]
            if tag & 0x87 == _LENGTH_DELIMITED < tag:  # most fields are short, with a tag of one byte
                if length < 0x80:
                    at += 2 + length
                    continue
                if (length := length - 0x80 + (window[at + 2] << 7)) < LARGE_BYTES:
                    at += 3 + length
                    continue
            header = at
            tag, at = _read_varint(window, at)
            if tag & 7 in _FIXED_WIDTHS:
                at += _FIXED_WIDTHS[tag & 7]
                continue
            if tag & 7 not in (0, _LENGTH_DELIMITED) or tag < 8:
                raise DecodeError
            length, at = _read_varint(window, at)
            if tag & 7 == _LENGTH_DELIMITED:
                if LARGE_BYTES <= length <= end - position - at:
                    yield position + header, tag, position + at, position + at + length
                at += length
        position += at
    if position != end:
        raise DecodeError


def _read(file: BinaryIO, start: int, stop: int) -> bytes:
    file.seek(start)
    return file.read(stop - start)


def _read_varint(window: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = window[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise DecodeError


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])
