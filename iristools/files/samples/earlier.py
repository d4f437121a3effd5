"""What a folder already holds, and whether a run may replace it: only if it is the same job, done again."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from iristools.errors import IrisError
from iristools.files.header import Header, parse_header
from iristools.files.samples.folder import inside
from iristools.files.samples.layout import HEADER, LEDGER, MANIFEST
from iristools.files.samples.sample import capture_hash
from iristools.files.sources import STDIN
from iristools.files.tables import Row, as_key, read_table

# The inputs' place is kept in an extended attribute, so that the files do not depend on where they were made.
ORIGIN = "user.iristools.origin"


class EarlierOutput:
    """The contents of a folder that a run with this header and these named inputs is about to write."""

    def __init__(self, folder: Path, header: Header, inputs: Sequence[Path]) -> None:
        self.folder, self.header, self.origin = folder, header, _origin(inputs, folder)
        self.files = our_files(folder)
        self._rows: dict[str, str] = {}  # each key's captures
        self._shares_key = self._shares_capture = self._same_options = False
        if (folder / MANIFEST).exists() and (folder / HEADER).exists():
            self._check_step(parse_header((folder / HEADER).read_bytes(), folder / HEADER))
            rows = read_table(folder / MANIFEST, ["path"], ["capture"])
            self._rows = {as_key(row["path"]): row.get("capture", "") for row in rows}
        self._captures = {capture for captures in self._rows.values() for capture in captures.split()}

    def meet(self, row: Row) -> None:
        """Note one of the run's samples. Raises if it was read from this folder, by a tool earlier in the pipe."""
        key, captures = row["path"], row.get("capture", "").split()
        self._shares_key |= as_key(key) in self._rows
        if self._captures.intersection(captures):
            self._shares_capture = True
            return
        stored = self.folder / "images" / key
        if f"images/{key}" in self.files and stored.is_file() and capture_hash(key, stored.read_bytes()) in captures:
            raise IrisError(f"{self.folder}: holds {stored}, an input of the run; choose another output")

    def check_same_job(self) -> None:
        """Once all samples have been met. Where a pipe hides the inputs, their names must speak for them."""
        before = ""
        with suppress(OSError):
            before = os.getxattr(self.folder, ORIGIN).decode()
        if before and self.origin:
            related = before == self.origin and (self._same_options or self._shares_key)
        else:
            related = self._shares_key
        if self._rows and not (related or self._shares_capture):
            remedy = "remove it, choose another output, or give all the inputs to one run"
            raise IrisError(f"{self.folder}: holds the results of other samples, such as {min(self._rows)}; {remedy}")

    def record_origin(self) -> None:
        with suppress(OSError):  # not every file system has extended attributes
            os.setxattr(self.folder, ORIGIN, self.origin.encode())

    def _check_step(self, earlier: Header) -> None:
        now, before = self.header.history, earlier.history
        same_tool = [step.get("tool") for step in before[-1:]] == [step.get("tool") for step in now[-1:]]
        # A longer chain that contains this one may well be reading the folder through a pipe.
        if not same_tool or (len(now) > len(before) and all(step in now[:-1] for step in before)):
            raise IrisError(f"{self.folder}: holds another step's output; remove it, or choose another output")
        self._same_options = (now, self.header.shard) == (before, earlier.shard)


def our_files(folder: Path) -> set[str]:
    """Those that the last run wrote. Raises for a folder that no run wrote, unless it is empty."""
    try:
        return set(map(inside, json.loads((folder / LEDGER).read_bytes())))
    except FileNotFoundError:
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise IrisError(f"{folder}: holds files that iristools did not write; choose another output") from None
        return set()
    except (ValueError, TypeError, AttributeError):
        raise IrisError(f"{folder / LEDGER}: damaged; remove {folder} and run again") from None


def _origin(inputs: Sequence[Path], folder: Path) -> str:
    """A hash of where the inputs lie as seen from the output, which holds when both move. Empty for a pipe."""
    if any(path == STDIN or not (path.is_file() or path.is_dir()) for path in inputs):
        return ""
    places = sorted(os.path.relpath(path.resolve(), folder.resolve()) for path in inputs)
    return hashlib.sha256(os.fsencode("\0".join(places))).hexdigest()[:16]
