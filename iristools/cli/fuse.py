from pathlib import Path

from iristools.cli import methods, options
from iristools.cli.entry import command
from iristools.registry import FUSION, Settings
from iristools.runtime.run import Run


@command(
    "iris-fuse",
    "iris-prep clips/ | iris-normalize | iris-fuse -o fused",
    "iris-fuse strips --method mean --no-enlarge -o fused",
)
@methods.choice(FUSION, "How to weight the frames.")
@options.stack(options.model, options.device, options.per_sample())
def main(inputs: tuple[Path, ...], run: Run, method: str | None, settings: Settings, model: Path | None) -> None:
    """Fuse the strips of each sequence into one strip.

    robust registers the frames, evens out their light, rejects what disagrees, favours what is sharp, and
    restores detail with a network. mean, gq and lq are the plain mean and the means weighted by global and by
    local quality, of Othman et al. (2013). Failed frames are left out.
    """
    from iristools.commands.fuse import fuse

    fuse(inputs, run, method=method, model=model, settings=settings)
