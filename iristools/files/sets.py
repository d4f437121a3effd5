"""Any input as a set of samples: sample folders, streams, plain folders and files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from iristools.errors import IrisError
from iristools.files.foreign.names import stem
from iristools.files.header import Header, join_headers
from iristools.files.samples.folder import is_sample_folder, read_folder
from iristools.files.samples.layout import HEADER, MANIFEST
from iristools.files.samples.plain import SUFFIXES, PlainSet, read_plain
from iristools.files.samples.sample import Sample
from iristools.files.samples.stream import read_stream
from iristools.files.sources import STDIN, source_name, standard_input
from iristools.files.tables import as_key


@dataclass(frozen=True)
class SampleSet:
    header: Header
    samples: Iterable[Sample]  # to be read once
    count: int | None = None
    inputs: tuple[Path, ...] = ()  # as the user named them
    plain: PlainSet | None = None  # for images that came without a manifest


def open_samples(inputs: Sequence[Path], *kinds: str) -> SampleSet:
    """Open the inputs as one set, which must be of one of the kinds. No input means standard input."""
    inputs = inputs or [STDIN]
    for path in inputs:
        if path != STDIN and not path.exists():
            raise IrisError(f"{path}: no such file or folder")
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


class Counterparts:
    """A second set, in which each sample finds its own: by key, or else by a unique path less extension."""

    def __init__(self, path: Path, *kinds: str) -> None:
        found = open_samples([path], *kinds)
        self.path, self.header = path, found.header
        self.samples = {as_key(sample.key): sample for sample in found.samples}
        self._takers: dict[str, str] = {}
        self._stems: dict[str, list[Sample]] = {}
        for key, sample in self.samples.items():
            stored = as_key(sample.row.get("image", "")).removeprefix("images/")
            for name in {stem(key), stem(stored)}:
                self._stems.setdefault(name, []).append(sample)

    def find(self, sample: Sample) -> Sample:
        key = as_key(sample.key)
        matches = [self.samples[key]] if key in self.samples else self._stems.get(stem(key), [])
        if len(matches) != 1:
            problem = "several samples" if matches else "no sample"
            raise IrisError(f"{sample.key}: {self.path} has {problem} of that path; is it the right set?")
        if (capture := sample.row.get("capture")) and matches[0].row.get("capture") not in (
            None,
            "",
            capture,
        ):
            raise IrisError(f"{sample.key}: {self.path} was made from another image of that name; make it again")
        if (taker := self._takers.setdefault(matches[0].key, sample.key)) != sample.key:
            raise IrisError(f"{taker} and {sample.key} both stand for {matches[0].key} of {self.path}; remove one")
        return matches[0]

    def check_all_found(self) -> None:
        if unfound := [s.key for s in self.samples.values() if s.ok and s.key not in self._takers]:
            raise IrisError(f"the input has no image for {min(unfound)} of {self.path}; every sample needs one")


def _open_stored(path: Path) -> SampleSet | None:
    """A sample folder or a stream; None for plain images."""
    if path.is_dir():
        return SampleSet(*read_folder(path / MANIFEST)) if is_sample_folder(path) else None
    if path.suffix.lower() == ".csv":
        return SampleSet(*read_folder(path))
    if path.suffix.lower() in SUFFIXES and not path.is_file():  # such as a FIFO, which would block
        return None
    if path.is_file() and not _starts_with(path, HEADER.encode(), b"PK\3\4"):
        return None
    file = standard_input() if path == STDIN else path.open("rb")
    if file.peek(4).startswith(b"PK\3\4"):
        raise IrisError(f"{source_name(path)}: an NPZ or ZIP file, but this tool reads images")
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
