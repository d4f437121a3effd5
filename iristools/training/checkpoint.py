"""What a stopped run leaves, for the same command to go on from."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from iristools.errors import IrisError
from iristools.files.archive import Archive, write_archive
from iristools.files.header import Header
from iristools.files.output.publishing import published
from iristools.model import INT8, Model


class Checkpoint:
    """The finished networks, and the state of the one in training. Without a path, nothing is stored."""

    def __init__(self, path: Path | None, header: Header) -> None:
        self.path, self.header = path, header
        self.finished = Model("", {}, {})
        self.state: dict[str, np.ndarray] = {}
        if path and path.exists():
            stored = Archive(path, path, "model")
            if stored.header.history != header.history:
                raise IrisError(f"{path}: left by a run with other data or options; remove it to start afresh")
            parts = stored.header.details["parts"]
            networks = {name: stored[name] for name in stored if name.removesuffix(INT8) in parts}
            self.finished = Model("", networks, parts)
            self.state = {name: stored[name] for name in stored if name not in networks}

    def save(self, state: dict[str, np.ndarray]) -> None:
        self.state = state
        if self.path:
            with published(self.path, "a model") as file:
                header = replace(self.header, details={"task": "resuming", "parts": self.finished.parts})
                write_archive(file, header, self.finished.arrays | state)
