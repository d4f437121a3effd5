"""Any input as a set of samples: sample folders, streams, plain folders and files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from iristools import limits
from iristools.errors import IrisError
from iristools.files.archive import MAGIC
from iristools.files.header import Header, join_headers
from iristools.files.images import is_image, is_several_images
from iristools.files.samples.folder import is_sample_folder, read_folder
from iristools.files.samples.layout import HEADER, MANIFEST
from iristools.files.samples.plain import PlainSet, read_plain
from iristools.files.samples.sample import Sample, new_sample
from iristools.files.samples.stream import read_stream
from iristools.files.sources import STDIN, opened, source_name
from iristools.files.suffixes import SUFFIXES
from iristools.files.tables import as_key

PIPED_KEY = "stdin.png"  # of an image that comes through a pipe


@dataclass(frozen=True)
class SampleSet:
    """Samples on their way from one step to the next."""

    header: Header
    samples: Iterable[Sample]  # to be read once
    count: int | None = None
    inputs: tuple[Path, ...] = ()  # as the user named them
    plain: PlainSet | None = None  # for images that came without a manifest


def open_samples(inputs: Sequence[Path], *kinds: str) -> SampleSet:
    """Open what the commands take as IN, as one set.

    Args:
        inputs: Sample folders, manifests, saved streams, or else plain images and folders of them. None at all,
            or `-`, is standard input.
        kinds: Those of "images", "eyes" and "strips" that will do.
    """
    inputs = inputs or [STDIN]
    stored = [_open_stored(path) for path in inputs]
    if not any(stored):
        plain = read_plain(inputs)
        found = SampleSet(Header("images"), plain.samples, len(plain.keys), plain=plain)
    elif None in stored:
        raise IrisError(f"{inputs[stored.index(None)]}: plain images cannot be mixed with sample sets")
    else:
        found = _joined([part for part in stored if part], inputs)
    found.header.expect(source_name(inputs[0]), *kinds)
    return replace(found, samples=_unique(found.samples), inputs=tuple(inputs))


def _open_stored(path: Path) -> SampleSet | None:
    """A sample folder, a stream, or an image in a pipe; None for plain files."""
    if path != STDIN and not path.exists():
        raise IrisError(f"{path}: no such file or folder")
    if path.is_dir():
        return SampleSet(*read_folder(path / MANIFEST)) if is_sample_folder(path) else None
    if path.suffix.lower() == ".csv":
        return SampleSet(*read_folder(path))
    if path.suffix.lower() in SUFFIXES and not path.is_file():  # such as a FIFO, which would block
        return None
    if path.is_file() and not _starts_with(path, HEADER.encode(), MAGIC):
        return None
    file = opened(path)
    if file.peek(4).startswith(MAGIC):
        raise IrisError(f"{source_name(path)}: an NPZ or ZIP file, but this tool reads images")
    if is_image(file.peek(64)):
        data = file.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES or is_several_images(data):
            raise IrisError(f"{source_name(path)}: several images, or one over the limit; name the files instead")
        return SampleSet(Header("images"), [new_sample(PIPED_KEY, data).noting(image=f"images/{PIPED_KEY}")], 1)
    return SampleSet(*read_stream(file, source_name(path)))


def _starts_with(path: Path, *magic: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(16).startswith(magic)
    except OSError:  # it will be named with the other unreadable images
        return False


def _joined(parts: Sequence[SampleSet], inputs: Sequence[Path]) -> SampleSet:
    if len(parts) == 1:  # a single shard goes on as a shard
        return parts[0]
    counts = [part.count for part in parts if part.count is not None]
    return SampleSet(
        join_headers([part.header for part in parts], [source_name(path) for path in inputs]),
        chain.from_iterable(part.samples for part in parts),
        sum(counts) if len(counts) == len(parts) else None,
    )


def _unique(samples: Iterable[Sample]) -> Iterator[Sample]:
    seen = set()
    for sample in samples:
        if as_key(sample.key) in seen:
            raise IrisError(f"{sample.key}: this path occurs twice in the input; paths must be unique")
        seen.add(as_key(sample.key))
        yield sample
