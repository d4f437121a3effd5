"""--device cuda beside the CPU: wall time, and how far the results differ. Needs a GPU.

Usage: gpu.py [IMAGES]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from iristools.files.sets import open_samples


def run(line: str, folder: Path) -> float:
    start = time.monotonic()
    subprocess.run(["bash", "-o", "pipefail", "-ec", line], cwd=folder, check=True)
    return time.monotonic() - start


def circles(first: Path, second: Path) -> str:
    def values(path: Path) -> np.ndarray:
        found = [sample.geometry for sample in open_samples([path], "eyes").samples]
        return np.array([[(c.x, c.y, c.r) for c in (g.pupil, g.iris)] for g in found])

    return f"circles within {np.abs(values(first) - values(second)).max():.2g} pixels"


def pixels(first: Path, second: Path) -> str:
    pairs = zip(*(open_samples([path], "eyes").samples for path in (first, second)), strict=True)
    return f"pixels within {max(np.abs(a.pixels().astype(int) - b.pixels()).max() for a, b in pairs)} levels"


def bits(first: Path, second: Path) -> str:
    ours, theirs = np.load(first), np.load(second)
    names = [name for name in ours if name.startswith(("template/code", "template/mask"))]
    differing = sum(int(np.bitwise_count(ours[name] ^ theirs[name]).sum()) for name in names)
    return f"{differing / sum(8 * ours[name].nbytes for name in names):.2g} of the bits differ"


def distances(first: Path, second: Path) -> str:
    ours, theirs = np.load(first), np.load(second)
    return f"{len(ours['distance']):,} distances within {np.abs(ours['distance'] - theirs['distance']).max():.2g}"


def main(images: int = 2000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(f"iris-synth -q --eyes {images // 4} -o eyes; iris-downscale -q eyes --factor 4 -o small", folder)
        run("iris-normalize -q eyes -o strips; iris-encode -q strips -o codes.npz", folder)
        run(
            f"iris-synth -q --eyes {images} --seed 1 | iris-normalize -q | iris-encode -q -o gallery.npz",
            folder,
        )
        run("iris-match -q codes.npz --top 1 -o /dev/null", folder)  # compiles the CPU's kernel
        print("| Command | CPU, 2 jobs | GPU | Difference |\n| --- | --- | --- | --- |")
        for line, suffix, difference in (
            ("iris-prep eyes/images", "", circles),
            ("iris-sr small", "", pixels),
            ("iris-encode strips", ".npz", bits),
            ("iris-match gallery.npz codes.npz", ".npz", distances),
            ("iris-match gallery.npz --top 1", ".npz", distances),
        ):
            outputs = [folder / f"{line.split()[0]}-{device}{suffix}" for device in ("cpu", "cuda")]
            cpu = run(f"{line} -q -j 2 -o {outputs[0]}", folder)
            gpu = run(f"{line} -q --device cuda -o {outputs[1]}", folder)
            print(f"| `{line}` | {cpu:.1f} s | {gpu:.1f} s | {difference(*outputs)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
