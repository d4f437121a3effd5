"""One column of a manifest or a table of quality, for the samples that scores name."""

from itertools import islice
from pathlib import Path

import numpy as np

from iristools.errors import IrisError
from iristools.files.samples.layout import MANIFEST
from iristools.files.tables import NUMBER, as_key, number, read_by_path

LABELS = ("path", "eye", "subject", "sequence", "capture", "recording")  # which are text, whatever they look like


class SampleColumn:
    """`names` numbers the samples, and grows as the scores are read."""

    def __init__(self, path: Path, column: str, names: dict[str, int]) -> None:
        rows = read_by_path(path / MANIFEST if path.is_dir() else path, (), [column])
        if rows and column not in (first := next(iter(rows.values()))):
            raise IrisError(f"{path}: it has no column {column}; it has {', '.join(first)}")
        self.path, self.names, self.cells = path, names, [row[column] for row in rows.values()]
        numeric = column not in LABELS and all(NUMBER.fullmatch(cell) for cell in self.cells if cell)
        self.numbers = (
            np.array([number(r, column) if r[column] else np.nan for r in rows.values()]) if numeric else None
        )
        # A fused sample has its sequence's name, and takes a value that all its frames share.
        self._places = {key: index for index, key in enumerate(rows)}
        shared: dict[str, int | None] = {}
        for index, row in enumerate(rows.values()):
            earlier = shared.setdefault(sequence := as_key(row.get("sequence", "")), index)
            shared[sequence] = earlier if earlier is not None and self.cells[earlier] == self.cells[index] else None
        self._places = {name: index for name, index in shared.items() if index is not None} | self._places
        self._rows = np.empty(0, int)

    def rows(self, samples: np.ndarray) -> np.ndarray:
        """The row of each of some samples, by their numbers."""
        new = list(islice(self.names, len(self._rows), None))
        if missing := [name for name in new if name not in self._places]:
            raise IrisError(f"{self.path}: no row for {missing[0]}; give a table of the samples that were matched")
        self._rows = np.r_[self._rows, np.array([self._places[name] for name in new], int)]
        return self._rows[samples]
