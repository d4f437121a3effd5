from pathlib import Path

from iristools.cli import methods, options
from iristools.cli.entry import command
from iristools.registry import SUPERRES, Settings
from iristools.runtime.run import Run


@command(
    "iris-sr",
    "iris-prep small/ | iris-sr -o large",
    "iris-sr photos/ --factor 4 --model mine.onnx -o large",
)
@methods.choice(SUPERRES, "How to enlarge.", default="net, or the model's")
@options.stack(options.sizing("Enlarge"), options.model, options.device, options.per_sample())
def main(
    inputs: tuple[Path, ...],
    run: Run,
    method: str | None,
    settings: Settings,
    size: int | None,
    factor: float | None,
    model: Path | None,
) -> None:
    """Enlarge images by super-resolution.

    By default, restore the size from before iris-downscale, or else enlarge the eye's region until the iris
    has radius 106. An image that is already large enough passes unchanged. --model also takes an ONNX file.
    """
    options.at_most_one(size=size, factor=factor)
    from iristools.commands.sr import enlarge

    enlarge(inputs, run, method=method, model=model, settings=settings, size=size, factor=factor)
