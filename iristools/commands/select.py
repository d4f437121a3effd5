"""iris-select: template files or sample sets, joined and cut."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from iristools.errors import IrisError
from iristools.files.header import Header, join_headers
from iristools.files.output.publishing import output_lock, published, replacing
from iristools.files.samples.columns import COLUMNS
from iristools.files.samples.folder import is_sample_folder
from iristools.files.samples.folder_writer import claimed, staged
from iristools.files.samples.sample import Sample
from iristools.files.samples.stream import stream_writer
from iristools.files.sets import SampleSet, open_samples
from iristools.files.sources import STDIN, source_name
from iristools.files.tables import Row, RowSpool, write_table
from iristools.files.templates import by_run, is_archive, open_template_file, write_collection
from iristools.keys import Names, fresh
from iristools.matching.collection import Collection
from iristools.matching.joining import chosen_by, extended
from iristools.rules import Rule
from iristools.runtime.loop import pack, publish
from iristools.runtime.run import Run, log

KINDS = ("images", "eyes", "strips")
NOTHING_LEFT = "no sample would be left, so nothing was written; try the rules with --list"
FILES = ("image", "mask")  # left out of a list, which so cannot pass for a manifest, nor replace one
ROWS_AT_ONCE = 4096


def select(inputs: Sequence[Path], rules: Sequence[Rule], run: Run, *, listing: bool, in_place: bool) -> None:
    inputs = inputs or [STDIN]
    of_templates = is_archive(inputs[0])
    if listing:
        rows = _rows(_templates(inputs, rules)[1]) if of_templates else (s.row for s in _samples(inputs, rules).samples)
        _list(rows, run)
    elif in_place:
        _replace_first(inputs, rules, run, of_templates)
    elif of_templates:
        with published(run.output, "templates", inputs=run.reads) as file:
            write_collection(file, *_some(*_templates(inputs, rules)))
    else:
        publish(_packed(_samples(inputs, rules), run), run)


def _replace_first(inputs: Sequence[Path], rules: Sequence[Rule], run: Run, of_templates: bool) -> None:
    """The inputs are opened only once the lock is held, so that another writer's change is not lost."""
    target = inputs[0]
    if target.is_dir() and is_sample_folder(target):
        with claimed(target, wait=True):
            result = _packed(_samples(inputs, rules), replace(run, output=target))
            with staged(target, result.header, None) as add:
                for sample in result.samples:
                    add(sample)
    elif of_templates:
        with output_lock(target, wait=True), replacing(target) as file:
            write_collection(file, *_some(*_templates(inputs, rules)))
    elif target.is_file() and target.suffix.lower() != ".csv" and not open_samples([target], *KINDS).plain:
        with output_lock(target, wait=True), replacing(target) as file:
            result = _packed(_samples(inputs, rules), run)
            with stream_writer(file, result.header) as add:
                for sample in result.samples:
                    add(sample)
    else:
        raise IrisError(f"{target}: --in-place is for a template file, a sample folder or a saved stream")


def _templates(inputs: Sequence[Path], rules: Sequence[Rule]) -> tuple[Header, Collection]:
    files = by_run([open_template_file(path) for path in inputs])
    joined = reduce(extended, (file.templates for file in files))
    header = _header([file.header for file in files], [file.name for file in files])
    return header, joined.where(chosen_by(joined, rules)) if rules else joined


def _some(header: Header, templates: Collection) -> tuple[Header, Collection]:
    if not len(templates):
        raise IrisError(NOTHING_LEFT)
    log.info("%d templates", len(templates))
    return header, templates


def _samples(inputs: Sequence[Path], rules: Sequence[Rule]) -> SampleSet:
    sets = [open_samples([path], *KINDS) for path in inputs]
    header = _header([found.header for found in sets], [source_name(path) for path in inputs])

    def chosen() -> Iterator[Sample]:
        names, images, columns = Names(), set[str](), set(COLUMNS)
        for found in sets:
            names.next_set()
            for sample in found.samples:
                columns |= set(sample.row)
                admitted = names.admit(sample.key, sample.sequence, sample.row.get("capture", ""))
                sample = sample.noting(path=admitted[0], sequence=admitted[1]) if admitted else sample
                if admitted and all(rule.holds(sample.row.get(rule.column, "")) for rule in rules):
                    images.add(image := fresh(sample.row.get("image") or f"images/{sample.key}.png", images))
                    yield sample.noting(image=image if sample.image is not None else "")
        if unknown := [rule.column for rule in rules if rule.column not in columns]:
            raise IrisError(f"there is no column {unknown[0]}; there are {', '.join(sorted(columns))}")

    return SampleSet(header, chosen(), inputs=tuple(inputs))


def _packed(source: SampleSet, run: Run) -> SampleSet:
    def samples() -> Iterator[Sample]:
        count = 0
        for count, sample in enumerate(source.samples, 1):  # noqa: B007
            try:
                yield pack(sample.loaded(), run)
            except IrisError as error:
                raise IrisError(f"{sample.key}: {error}") from None
        if not count:
            raise IrisError(NOTHING_LEFT)
        log.info("%d samples", count)

    return replace(source, samples=samples())


def _header(headers: Sequence[Header], names: Sequence[str]) -> Header:
    """Neither the rules nor --subjects are recorded, since they may name whoever was removed."""
    joined = join_headers(headers, names) if headers[1:] else headers[0]
    steps = [
        step | {"options": {name: value for name, value in step.get("options", {}).items() if name != "subjects"}}
        for step in joined.history
        if step.get("tool") != "iris-select"
    ]
    return replace(joined, history=tuple(steps)).after("iris-select", {})


def _rows(templates: Collection) -> Iterator[Row]:
    columns = {name: templates.column(name) for name in templates.columns}
    for start in range(0, len(templates), ROWS_AT_ONCE):
        cells = zip(*(column[start : start + ROWS_AT_ONCE].tolist() for column in columns.values()), strict=True)
        yield from (dict(zip(columns, row, strict=True)) for row in cells)


def _list(rows: Iterable[Row], run: Run) -> None:
    with published(run.output, "a list of samples", inputs=run.reads, binary=False) as file:
        spool = RowSpool(name for name in COLUMNS if name not in FILES)
        for row in rows:
            spool.add({name: text for name, text in row.items() if name not in FILES})
        write_table(file, spool.columns, spool)
