"""Sample sets in a pipe: a tar stream that unpacks into a sample folder."""

import json
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from shutil import copyfileobj
from typing import IO

from zlib_ng.zlib_ng import crc32

from iristools import limits
from iristools.errors import IrisError
from iristools.files.header import Header, parse_header
from iristools.files.samples.columns import COLUMNS
from iristools.files.samples.folder import stored_files
from iristools.files.samples.layout import HEADER, MANIFEST
from iristools.files.samples.sample import Sample, stored_sample
from iristools.files.tables import RowSpool, write_table

ROW = ".sample.json"  # comes before each sample's files
TRAILER = ".end.json"


@contextmanager
def stream_writer(file: IO[bytes], header: Header) -> Iterator[Callable[[Sample], None]]:
    """Give a function that adds a packed sample. The trailer follows only if the block ends well."""
    rows = RowSpool(COLUMNS)
    checksum = 0

    def put(name: str, content: bytes) -> None:
        nonlocal checksum
        checksum = crc32(content, checksum)
        file.write(b"".join((_tar_header(name, len(content)), content, _padding(len(content)))))

    def add(sample: Sample) -> None:
        put(ROW, json.dumps(sample.row).encode())
        for name, content in stored_files(sample):
            put(name, content)
        rows.add(sample.row)

    put(HEADER, header.to_json().encode())
    file.flush()  # the next tool can check the kind and load its models meanwhile
    yield add
    with tempfile.TemporaryFile() as manifest:
        write_table(manifest, rows.columns, rows)
        size = manifest.tell()
        manifest.seek(0)
        file.write(_tar_header(MANIFEST, size))
        copyfileobj(manifest, file)
        file.write(_padding(size))
    put(TRAILER, json.dumps({"count": rows.count, "crc32": checksum}).encode())
    file.write(bytes(2 * tarfile.BLOCKSIZE))


def read_stream(file: IO[bytes], source: object) -> tuple[Header, Iterator[Sample]]:
    """The header and the samples. A stream that is cut short or damaged raises before it ends."""
    members = _members(file, source)
    name, content = next(members, ("", b""))
    if name != HEADER:
        raise IrisError(f"{source}: empty, or not a stream of samples; did the tool before this one fail?")
    return parse_header(content, source), _samples(members, crc32(content), source)


def _samples(members: Iterator[tuple[str, bytes]], checksum: int, source: object) -> Iterator[Sample]:
    try:
        for count, (name, content) in enumerate(members):
            if name == TRAILER:
                if json.loads(content) != {"count": count, "crc32": checksum}:
                    raise ValueError
                if next(members, None):
                    raise IrisError(f"{source}: a second stream follows; give each as an input of its own")
                return
            row = json.loads(content)
            if not all(isinstance(value, str) for value in row.values()):
                raise ValueError
            image, mask = [next(members)[1] if row[column] else None for column in ("image", "mask")]
            for part in (content, image, mask):
                checksum = crc32(part or b"", checksum)
            yield stored_sample(row, image, mask)
    except StopIteration:
        pass
    except (ValueError, KeyError, AttributeError):
        raise IrisError(f"{source}: the stream is damaged; make it again") from None
    raise IrisError(f"{source}: the stream ends without its trailer; the tool that wrote it did not finish")


def _members(file: IO[bytes], source: object) -> Iterator[tuple[str, bytes]]:
    """Every member but the manifest, up to where the stream stops making sense."""
    try:
        with tarfile.open(fileobj=file, mode="r|", bufsize=tarfile.BLOCKSIZE * 16, ignore_zeros=True) as tar:
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # or it remembers every member
                if member.name == MANIFEST:
                    continue
                if member.size > limits.FILE_BYTES:
                    raise IrisError(f"{source}: {member.name} is over {limits.FILE_BYTES >> 20} MiB")
                if not member.isreg():
                    return
                yield member.name, tar.fileobj.read(member.size)
    except tarfile.TarError:
        return


def _tar_header(name: str, size: int) -> bytes:
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf(tarfile.GNU_FORMAT, "utf-8")


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
