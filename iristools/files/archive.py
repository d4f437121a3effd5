"""NPZ files with a header: written reproducibly in flat memory, and read by mapping, never by unpickling."""

import fcntl
import io
import math
import mmap
import os
import struct
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any, Protocol

import numpy as np
from numpy.lib import format as npy
from zlib_ng.zlib_ng import crc32  # five times as fast as zlib's, which a search of millions would wait for

from iristools import limits
from iristools.errors import IrisError
from iristools.files.header import Header, parse_header

MAGIC = b"PK\3\4"
END_RECORD = 22  # bytes that close a ZIP file, before its comment
PIECE = 1 << 22  # bytes of a long array that are copied at a time
ALIGNMENT = 64  # of mapped arrays, for vector loads


class Pieces(Protocol):
    """An array that is written piece by piece, along its first axis."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def pieces(self) -> Iterator[bytes]: ...


class ArraySpool:
    """An array that grows on disk along its first axis."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(1 << 18)  # noqa: SIM115
        self.shape: tuple[int, ...] = (0,)
        self.dtype = np.dtype(np.uint8)

    def extend(self, part: np.ndarray) -> None:
        self.shape, self.dtype = (self.shape[0] + len(part), *part.shape[1:]), part.dtype
        self.file.write(part.tobytes())

    def pieces(self) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(lambda: self.file.read(PIECE), b"")


def write_archive(file: IO[bytes], header: Header, arrays: Mapping[str, np.ndarray | Pieces]) -> None:
    if not file.seekable() or file.tell() or _appends(file):
        with tempfile.TemporaryFile() as whole:  # ZIP goes back to fill in sizes
            write_archive(whole, header, arrays)
            whole.seek(0)
            copyfileobj(whole, file)
        return
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in {"header": np.array(header.to_json()), **arrays}.items():
            info = zipfile.ZipInfo(f"{name}.npy")
            padding = -(file.tell() + 30 + len(info.filename.encode()) + 20 + 4) % ALIGNMENT
            info.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
            with archive.open(info, "w", force_zip64=True) as member:
                if isinstance(array, np.ndarray):
                    npy.write_array(member, np.asarray(array, order="C"), allow_pickle=False)
                else:
                    fields = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
                    npy.write_array_header_1_0(member, fields)
                    member.writelines(array.pieces())


class Archive(Mapping[str, np.ndarray]):
    """The read-only arrays of an NPZ file, each checked against its checksum when first used."""

    def __init__(self, source: Path | IO[bytes], name: object, kind: str) -> None:
        self.name, self._source, self._kind = name, source, kind
        self._arrays: dict[str, np.ndarray] = {}
        if isinstance(source, Path) and source.is_dir():
            if (source / "iristools.json").exists():
                parse_header((source / "iristools.json").read_bytes(), name).expect(name, kind)
            Header("images").expect(name, kind)
        self._file = _seekable(source, name, kind)
        try:
            self._zip = zipfile.ZipFile(self._file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise IrisError(f"{name}: the NPZ file is cut short or damaged; make it again") from None
        self._map = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        # ZIP is read from its end, which would pass over whatever `cat` has put before or after it.
        ending = self._map[-END_RECORD - len(self._zip.comment) :]
        if all(info.header_offset for info in self._zip.infolist()) or ending[:4] != b"PK\5\6":
            raise IrisError(f"{name}: several files in one; name each as an input of its own")
        self._members = {info.filename.removesuffix(".npy"): info for info in self._zip.infolist()}
        if "header" not in self._members:
            raise IrisError(f"{name}: this NPZ file was not written by iristools")
        self.header = parse_header(str(self["header"]), name)
        self.header.expect(name, kind)
        del self._members["header"]

    def __getitem__(self, key: str) -> np.ndarray:
        if key not in self._arrays:
            try:
                self._arrays[key] = self._read(self._members[key])
            except IrisError:
                raise
            except Exception:  # whatever a damaged header makes numpy or zipfile raise
                raise self._damaged(key) from None
        return self._arrays[key]

    def layout(self, key: str) -> tuple[tuple[int, ...], np.dtype]:
        """An array's shape and type, without reading it."""
        with self._member(key) as (_, shape, dtype):
            return shape, dtype

    def parts(self, key: str, length: int) -> Iterator[np.ndarray]:
        """A long array in pieces along its first axis, so that memory never holds all of it."""
        with self._member(key) as (member, shape, dtype):
            while data := member.read(length * dtype.itemsize * math.prod(shape[1:])):
                yield np.frombuffer(data, dtype).reshape(-1, *shape[1:])

    @contextmanager
    def _member(self, key: str) -> Iterator[tuple[IO[bytes], tuple[int, ...], np.dtype]]:
        try:
            with self._zip.open(self._members[key]) as member:
                npy.read_magic(member)
                shape, fortran, dtype = npy.read_array_header_1_0(member)
                if fortran:
                    raise ValueError
                yield member, shape, dtype
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile):
            raise self._damaged(key) from None

    def _damaged(self, key: str) -> IrisError:
        return IrisError(f"{self.name}: its array {key!r} is missing or damaged; make it again")

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers on other machines map the file for themselves."""
        if isinstance(self._source, Path) and self._source.is_file():
            return Archive, (self._source.absolute(), self.name, self._kind)
        return Archive, (io.BytesIO(self._map), self.name, self._kind)

    def _read(self, info: zipfile.ZipInfo) -> np.ndarray:
        if info.compress_type == zipfile.ZIP_STORED:
            start = info.header_offset + 30 + sum(struct.unpack_from("<HH", self._map, info.header_offset + 26))
            data = memoryview(self._map)[start : start + info.file_size]
            if crc32(data) != info.CRC:
                raise ValueError
        elif info.file_size > limits.FILE_BYTES:
            raise IrisError(f"{self.name}: a compressed array is over {limits.FILE_BYTES >> 20} MiB")
        else:
            with self._zip.open(info) as member:
                data = memoryview(member.read(info.file_size))
        head = io.BytesIO(data[: 1 << 16])
        npy.read_magic(head)
        shape, fortran, dtype = npy.read_array_header_1_0(head)
        flat = np.frombuffer(data, dtype, math.prod(shape), head.tell())  # refuses object arrays
        return np.require(flat.reshape(shape, order="F" if fortran else "C"), requirements=["C", "A"])


def _seekable(source: Path | IO[bytes], name: object, kind: str) -> IO[bytes]:
    file = source.open("rb") if isinstance(source, Path) else source
    start = file.read(1024)
    if start.startswith(b"iristools.json"):  # a stream of samples, whose header tells its kind
        text = start[512:] + file.read(max(int(start[124:135], 8) - 512, 0))
        parse_header(text.rstrip(b"\0"), name).expect(name, kind)
    if not start.startswith(MAGIC):
        problem = f"not an NPZ file of {kind}" if start else "empty; did the tool before this one fail?"
        raise IrisError(f"{name}: {problem}")
    if isinstance(source, Path) and source.is_file():
        return file
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    copy.write(start)
    copyfileobj(file, copy)
    copy.flush()
    return copy


def _appends(file: IO[bytes]) -> bool:
    """As after `>>`, where every write goes to the end."""
    return not isinstance(file, io.BytesIO) and bool(fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND)
