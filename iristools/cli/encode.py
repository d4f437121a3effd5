from pathlib import Path

import click

from iristools.cli import methods, options
from iristools.cli.entry import command
from iristools.registry import ENCODING, Settings
from iristools.runtime.run import Run


@command(
    "iris-encode",
    "iris-encode raw/ -o gallery.npz",
    "iris-encode strips --model mine.onnx -o codes.npz",
    "iris-encode new-strips --like gallery.npz -o probes.npz",
)
@methods.choice(ENCODING, "The kind of template.", default="learned, or custom for an ONNX model")
@click.option("--like", type=options.PATH, metavar="NPZ", help="Encode as these templates were encoded.")
@options.stack(options.model, options.device, options.per_sample(options.output("the NPZ file")))
def main(
    inputs: tuple[Path, ...], run: Run, method: str | None, settings: Settings, like: Path | None, model: Path | None
) -> None:
    """Turn strips into templates.

    Images, videos and eyes first go through iris-prep | iris-normalize | iris-fuse, with iris-sr for small
    stills. The method sift takes eyes as they are. --model also takes an ONNX file, and IN may be an NPZ file of
    codes that were computed elsewhere. Failed samples stay in the file, so that their pairs count as rejections.
    """
    options.only_with(not like, "without --like", "method", *settings)
    from iristools.commands.encode import encode

    encode(inputs, run, method=method, model=model, like=like, settings=settings)
