"""Small image files for cases, in the kinds that TensorFlow's encoders cannot write."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from values import Array

GREY, RGB, PALETTE, GREY_ALPHA, RGB_ALPHA = 0, 2, 3, 4, 6  # PNG's colour types.
# The first row and column of each pass over an interlaced PNG, and its steps down and across.
PNG_PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
PNG_PASSES += [(1, 0, 2, 1)]


def _packed(bits: str, padding: str = "0") -> bytes:
    bits += padding * (-len(bits) % 8)
    return bytes(int(bits[i : i + 8], 2) for i in range(0, len(bits), 8))


def png(samples: Array, kind: int, depth: int, interlaced: bool = False, **chunks: bytes) -> bytes:
    """`samples` is [height, width, channels]. Keywords are the chunks before the pixels."""
    passes = PNG_PASSES if interlaced else [(0, 0, 1, 1)]
    rows = [row for y, x, down, across in passes for row in samples[y::down, x::across] if row.size]
    lines = [b"\0" + _packed("".join(f"{sample:0{depth}b}" for sample in row.flat)) for row in rows]
    header = struct.pack(">IIBBxxB", samples.shape[1], samples.shape[0], depth, kind, interlaced)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(b"".join(lines)), "IEND": b""}
    file = b"\x89PNG\r\n\x1a\n"
    for name, data in parts.items():
        body = name.encode() + data
        file += struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
    return file


def _segment(marker: int, data: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data


def flat_jpeg(blocks: Array, adobe_transform: int | None = None) -> bytes:
    """`blocks` is [rows, columns, components]: the one level of each square of 8 by 8 pixels."""
    rows, columns, count = blocks.shape
    file = b"\xff\xd8"
    if adobe_transform is not None:
        file += _segment(0xEE, b"Adobe" + struct.pack(">HxxxxB", 100, adobe_transform))
    file += _segment(0xDB, b"\0" + bytes([8] * 64))
    layout = b"".join(bytes([i + 1, 0x11, 0]) for i in range(count))
    file += _segment(0xC0, struct.pack(">BHHB", 8, 8 * rows, 8 * columns, count) + layout)
    # The length of a step in level has a code of four bits, and the end of a block one of one bit.
    file += _segment(0xC4, bytes([0x00, 0, 0, 0, 12, *[0] * 12, *range(12)]))
    file += _segment(0xC4, bytes([0x10, 1, *[0] * 15, 0]))
    tables = b"".join(bytes([i + 1, 0]) for i in range(count))
    file += _segment(0xDA, bytes([count]) + tables + bytes([0, 63, 0]))
    bits = ""
    for step in np.diff(blocks.reshape(-1, count).astype(int), axis=0, prepend=128).flat:
        length = int(step).bit_length()
        size = f"{step if step > 0 else step + 2**length - 1:0{length}b}" if length else ""
        bits += f"{length:04b}{size}0"
    return file + _packed(bits, "1").replace(b"\xff", b"\xff\0") + b"\xff\xd9"


@dataclass(frozen=True)
class GifFrame:
    indices: Array  # [height, width], below 128.
    top: int = 0
    left: int = 0
    palette: bytes = b""
    transparent: int | None = None
    interlaced: bool = False


def _palette_flags(palette: bytes) -> int:
    return 0x80 | (len(palette) // 3).bit_length() - 2 if palette else 0


def gif(frames: Sequence[GifFrame], palette: bytes) -> bytes:
    """A palette has the RGB bytes of a power of two of colours."""
    file = b"GIF89a" + struct.pack("<HHBxx", 20, 20, _palette_flags(palette)) + palette
    file += b"\x21\xfe\x02a \x07comment\0"
    for frame in frames:
        if frame.transparent is not None:
            file += b"\x21\xf9" + struct.pack("<BBxxBx", 4, 1, frame.transparent)
        rows = frame.indices
        flags = _palette_flags(frame.palette) | frame.interlaced << 6
        file += b"," + struct.pack("<HHHHB", frame.left, frame.top, *rows.shape[::-1], flags)
        if frame.interlaced:
            rows = np.concatenate([rows[::8], rows[4::8], rows[2::4], rows[1::2]])
        # Clearing the dictionary before each row keeps every code one byte long.
        blocks = [b"\x80" + bytes(row.tolist()) for row in rows] + [b"\x81", b""]
        file += frame.palette + b"\x07" + b"".join(bytes([len(block)]) + block for block in blocks)
    return file + b";"


def bmp(samples: Array, top_down: bool = False) -> bytes:
    """`samples` is uint8 [height, width, bytes of a pixel]."""
    height, width, depth = samples.shape
    pixels = b"".join(row.tobytes() + bytes(-row.size % 4) for row in samples)
    header = struct.pack("<IiiHH24x", 40, width, -height if top_down else height, 1, 8 * depth)
    return b"BM" + struct.pack("<I4xI", 54 + len(pixels), 54) + header + pixels
