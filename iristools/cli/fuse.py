from pathlib import Path

from iristools.cli import methods, options
from iristools.cli.entry import command
from iristools.registry import FUSION, Settings
from iristools.runtime.run import Run


@command(
    "iris-fuse",
    "iris-prep clips/ | iris-normalize | iris-fuse -o fused",
    "iris-prep clip.mp4 | iris-fuse -o eye.png",
    "iris-fuse strips --method mean --no-enlarge -o fused",
)
@methods.choice(FUSION, "How to fuse.", default="robust for strips, superres for eyes")
@options.stack(options.model, options.device, options.per_sample())
def main(inputs: tuple[Path, ...], run: Run, method: str | None, settings: Settings, model: Path | None) -> None:
    """Fuse the frames of each sequence: strips into one strip, or eyes into one enlarged eye.

    robust registers strips, evens out their light, rejects what disagrees, favours what is sharp, and restores
    detail with a network. mean, gq and lq are the plain mean and the means weighted by global and by local
    quality, of Othman et al. (2013). superres registers eyes to a fraction of a pixel, and restores one in the
    pose of the best, as large as iris-sr would make it. Failed frames are left out.
    """
    options.at_most_one(size=settings.get("size"), factor=settings.get("factor"))
    from iristools.commands.fuse import fuse

    fuse(inputs, run, method=method, model=model, settings=settings)
