"""A second set of samples, in which each of the first finds its own."""

from pathlib import Path

from iristools.errors import IrisError
from iristools.files.foreign.names import stem
from iristools.files.samples.sample import Sample
from iristools.files.sets import open_samples
from iristools.files.tables import as_key


class Counterparts:
    """Found by key, or else by a unique path less extension. A single image file stands for any one sample."""

    def __init__(self, path: Path, *kinds: str) -> None:
        found = open_samples([path], *kinds)
        self.path, self.header = path, found.header
        self.samples = {as_key(sample.key): sample for sample in found.samples}
        self._any_name = found.plain is not None and not path.is_dir()
        self._takers: dict[str, str] = {}
        self._stems: dict[str, list[Sample]] = {}
        for key, sample in self.samples.items():
            stored = as_key(sample.row.get("image", "")).removeprefix("images/")
            for name in {stem(key), stem(stored), stem(key).removesuffix("_mask")}:
                self._stems.setdefault(name, []).append(sample)

    def candidates(self, name: str) -> list[Sample]:
        if self._any_name:
            return list(self.samples.values())
        return [self.samples[key]] if (key := as_key(name)) in self.samples else self._stems.get(stem(key), [])

    def find(self, sample: Sample) -> Sample:
        """Raises unless there is exactly one, which is of the same capture, and no other sample has taken it."""
        if len(matches := self.candidates(sample.key)) != 1:
            problem = "several samples" if matches else "no sample"
            raise IrisError(f"{sample.key}: {self.path} has {problem} of that path; is it the right set?")
        captures = {row.get("capture") for row in (sample.row, matches[0].row)} - {None, ""}
        if len(captures) > 1:
            raise IrisError(f"{sample.key}: {self.path} was made from another image of that name; make it again")
        if (taker := self._takers.setdefault(matches[0].key, sample.key)) != sample.key:
            raise IrisError(f"{taker} and {sample.key} both stand for {matches[0].key} of {self.path}; remove one")
        return matches[0]

    def check_all_found(self) -> None:
        if unfound := [s.key for s in self.samples.values() if s.ok and s.key not in self._takers]:
            raise IrisError(f"the input has no image for {min(unfound)} of {self.path}; every sample needs one")
