"""Grey PNG files with unfiltered rows, which is how pictures travel in a pipe. A codec takes five times as long."""

import struct

import numpy as np
from zlib_ng import zlib_ng

SIGNATURE = b"\x89PNG\r\n\x1a\n"
DATA = 41  # where the first chunk after the header has its content
TAIL = 16  # that chunk's checksum, and the last chunk


def write(pixels: np.ndarray) -> bytes:
    """Of a uint8 image, which is stored as it is, or of a boolean mask."""
    is_mask = pixels.dtype == bool
    lines = np.packbits(pixels, axis=1) if is_mask else pixels
    unfiltered = np.zeros((len(lines), 1 + lines.shape[1]), np.uint8)
    unfiltered[:, 1:] = lines
    header = struct.pack(">IIB4x", *pixels.shape[::-1], 1 if is_mask else 8)
    data = zlib_ng.compress(unfiltered.data, 2 if is_mask else 0)
    return b"".join((SIGNATURE, _chunk(b"IHDR", header), _chunk(b"IDAT", data), _chunk(b"IEND", b"")))


def read(file: bytes) -> np.ndarray | None:
    """The uint8 pixels of a sound file like those of `write`, or None for any other grey PNG."""
    columns, rows, depth = struct.unpack_from(">IIB", file, 16)
    header, data = struct.pack(">IIB4x", columns, rows, depth), file[DATA:-TAIL]
    if file[len(SIGNATURE) :] != _chunk(b"IHDR", header) + _chunk(b"IDAT", data) + _chunk(b"IEND", b""):
        return None
    size = rows * (1 + (columns * depth + 7) // 8)
    lines = np.frombuffer(zlib_ng.decompressobj().decompress(data, size + 1), np.uint8).reshape(rows, size // rows)
    if lines[:, 0].any():
        return None
    return lines[:, 1:].copy() if depth == 8 else np.unpackbits(lines[:, 1:], axis=1, count=columns) * np.uint8(255)


def _chunk(kind: bytes, content: bytes) -> bytes:
    return (
        struct.pack(">I4s", len(content), kind)
        + content
        + struct.pack(">I", zlib_ng.crc32(content, zlib_ng.crc32(kind)))
    )
