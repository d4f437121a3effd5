"""Writing sample folders. An earlier output stays until the new one is whole, and the user's files stay for good."""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from iristools.errors import IrisError
from iristools.files.header import Header
from iristools.files.output.locks import locked
from iristools.files.samples.columns import COLUMNS
from iristools.files.samples.earlier import EarlierOutput, our_files
from iristools.files.samples.folder import stored_files
from iristools.files.samples.layout import HEADER, LEDGER, LOCK, MANIFEST, PICTURES, STAGING, finish_swap, swap_in
from iristools.files.samples.sample import Sample
from iristools.files.tables import RowSpool, write_table


@contextmanager
def folder_writer(folder: Path, header: Header, inputs: Sequence[Path]) -> Iterator[Callable[[Sample], None]]:
    """Give a function that adds a packed sample. `inputs` are the sets of samples that the run was given."""
    with claimed(folder), staged(folder, header, EarlierOutput(folder, header, inputs)) as add:
        yield add


@contextmanager
def staged(folder: Path, header: Header, earlier: EarlierOutput | None) -> Iterator[Callable[[Sample], None]]:
    """The same, in a folder that is `claimed`. Without `earlier`, whatever samples it holds are replaced."""
    staging, rows, names, ours = folder / STAGING, RowSpool(COLUMNS), [HEADER], our_files(folder)
    for name in PICTURES:
        (staging / name).mkdir(parents=True)

    def add(sample: Sample) -> None:
        if earlier:
            earlier.meet(sample.row)
        for name, content in stored_files(sample):
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            with (staging / name).open("xb") as file:
                file.write(content)
            names.append(name)
        rows.add(sample.row)

    yield add
    if earlier:
        earlier.check_same_job()
    (staging / HEADER).write_text(header.to_json())
    (staging / LEDGER).write_text(json.dumps(names))
    with (staging / MANIFEST).open("wb") as file:
        write_table(file, rows.columns, rows)
    _keep_users_files(folder, ours)
    if earlier:
        earlier.record_origin()
    swap_in(folder)


@contextmanager
def claimed(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Keep other runs from writing a folder, and clear up after them and after this one."""
    if folder.exists() and not folder.is_dir():
        raise IrisError(f"{folder}: a file, but the output is a folder; choose another name")
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(folder / LOCK, folder, wait=wait):
            finish_swap(folder)
            shutil.rmtree(folder / STAGING, ignore_errors=True)
            try:
                yield
            finally:
                shutil.rmtree(folder / STAGING, ignore_errors=True)
    finally:
        if created:
            with suppress(OSError):  # it goes only if nothing was published
                folder.rmdir()


def _keep_users_files(folder: Path, ours: Collection[str]) -> None:
    """Link whatever else lies among the old pictures into the new ones."""
    pending = [name for name in PICTURES if os.path.lexists(folder / name)]
    while pending:
        name = pending.pop()
        path, kept = folder / name, folder / STAGING / name
        if path.is_dir() and not path.is_symlink():
            pending += (entries := [f"{name}/{entry.name}" for entry in os.scandir(path)])
            if not entries:
                kept.mkdir(parents=True, exist_ok=True)
        elif name not in ours:
            if os.path.lexists(kept):
                raise IrisError(f"{path}: iristools did not write this; move it away, or choose another output")
            kept.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(path, kept, follow_symlinks=False)
            except OSError:  # a file system without hard links
                shutil.copy2(path, kept, follow_symlinks=False)
