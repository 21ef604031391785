"""Reads and writes the frame of a recording, from doc/recordings.md alone."""
import json
import struct
import zlib
from dataclasses import dataclass, field

from harness import memwatch

MAGIC = b"\x89memwatch\r\n\x1a"
HEAD = struct.Struct("<12sII5Q")
HEAD_BYTES = HEAD.size + 4
VERSION_1_HEAD_BYTES = 20
OPAQUE = 0xffffffff


@dataclass
class Segment:
    offset: int
    number: int
    time_ns: int
    checkpoint_end: int
    chunks: list = field(default_factory=list)  # The offset of each one's end, and its packed bytes.


def report(*args):
    done = memwatch("report", "-f", "json", *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def segments(data):
    """Checks each checksum and length on the way."""
    at, found = 0, []
    if data.startswith(MAGIC + struct.pack("<I", 1)):
        at, found = VERSION_1_HEAD_BYTES, [Segment(0, 0, 0, VERSION_1_HEAD_BYTES)]
    while at < len(data):
        if data.startswith(MAGIC, at):
            _, version, _, number, time_ns, _, checkpoint, previous = HEAD.unpack_from(data, at)
            assert data[at + HEAD.size:at + HEAD_BYTES] == checksum(data[at:at + HEAD.size])
            assert version == 2 and (not found or previous == at - found[-1].offset)
            found.append(Segment(at, number, time_ns, at + HEAD_BYTES + checkpoint))
            at += HEAD_BYTES
        else:
            end = at + 12 + struct.unpack_from("<I", data, at)[0]
            assert data[at + 8:at + 12] == checksum(data[at:at + 8] + data[at + 12:end])
            found[-1].chunks.append((end, data[at + 12:end]))
            at = end
    return found


def checksum(data):
    return struct.pack("<I", zlib.crc32(data))


def first_head(flags):
    head = HEAD.pack(MAGIC, 2, flags, 0, 0, 0, 0, 0)
    return head + checksum(head)


def chunk(packed, plain_bytes):
    lengths = struct.pack("<II", len(packed), plain_bytes)
    return lengths + checksum(lengths + packed) + packed


def only_chunk(records):
    """A zstd frame of one raw block (RFC 8878)."""
    block = struct.pack("<I", len(records) << 3 | 1)[:3]
    return chunk(b"\x28\xb5\x2f\xfd\x00\x38" + block + records, len(records))


def numbers(*values):
    out = bytearray()
    for value in values:
        while value >= 128:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def text(words):
    return numbers(len(words) + 1) + words.encode() + b"\0"


def event(kind, fields, values=()):
    """fields has a number for each bit of the mask."""
    return bytes([kind]) + numbers(sum(1 << bit for bit in fields),
                                   *(fields[bit] for bit in sorted(fields)), *values)
