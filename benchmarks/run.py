"""Times the tools beside their peers and baselines, and prints Markdown. docs/speed.md has the results."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from timing import command

from iristools.cli.entry import THREAD_VARIABLES

# The module that holds each part. `billion` runs only when named.
PARTS = {
    "release": "release",
    **dict.fromkeys(("templates", "video", "measures", "super_resolution"), "pipelines"),
    **dict.fromkeys(("matcher", "search"), "matching"),
    **dict.fromkeys(("start_up", "tools", "jobs"), "tools"),
    **dict.fromkeys(("scores", "billion"), "scores"),
}


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--images", type=path, help="a folder of labelled eye images; by default artificial ones")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 1000, 10_000], help="images for each tool")
    parser.add_argument("--gallery", type=int, default=1_000_000, help="templates to search")
    parser.add_argument("--video", type=path, help="a real video of an eye")
    parser.add_argument("--release", type=path, help="a folder into which release 0.1.0 is installed")
    parser.add_argument("--peers", type=path, help="an environment with benchmarks/peers.txt installed")
    parser.add_argument("--open-iris", type=path, help="an environment with open-iris installed")
    parser.add_argument("--osiris", type=path, help="a folder with the program osiris and its data/")
    parser.add_argument("--usit", type=path, help="a folder with the programs caht and lg")
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # before NumPy is imported
    with tempfile.TemporaryDirectory() as shared:
        if options.images is None:
            command("iris-synth --eyes 328 -o drawn", Path(shared))
            options.images = Path(shared, "drawn/images")
        for part in options.parts or list(PARTS)[:-1]:
            with tempfile.TemporaryDirectory() as folder:
                getattr(import_module(PARTS[part]), part)(options, Path(folder))


if __name__ == "__main__":
    main()
