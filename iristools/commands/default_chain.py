"""The default steps that bring earlier input to what an encoder takes, in one process."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from iristools.files.header import Header
from iristools.files.sets import SampleSet, open_samples
from iristools.runtime.loop import sharded
from iristools.runtime.run import Run


def ready_to_encode(inputs: Sequence[Path], takes: str, run: Run, like: Header | None = None) -> SampleSet:
    """As `iris-prep | iris-normalize | iris-fuse` would for images or eyes, with `iris-sr` for small stills.

    Strips are unwrapped as those of `like` were. An encoder that takes eyes gets them as they are found.
    """
    source = sharded(open_samples(inputs, takes, "eyes", "images"), run)
    if source.header.kind == takes:
        return source
    from iristools.commands.fuse import fused
    from iristools.commands.normalize import normalized
    from iristools.commands.prep import PrepOptions, prepared
    from iristools.commands.sr import with_small_stills_enlarged

    inner = replace(run, output=None, inner=True)
    if source.header.kind == "images":
        source = prepared(source, PrepOptions(), inner)
    if takes == "eyes":
        return source
    steps = [step["options"] for step in (like.history if like else ()) if step.get("tool") == "iris-normalize"]
    how = {"shape": tuple(steps[0]["shape"]), "sampling": steps[0]["sampling"]} if steps else {}
    return fused(normalized(with_small_stills_enlarged(source, inner), inner, **how), inner)
