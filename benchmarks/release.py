"""This tree beside release 0.1.0, on one core, taking turns so that both meet the same machine."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from matching import AVX2, write_chimeras
from pipelines import write_clip
from timing import command, table

PIPE = "iris-prep {0} | iris-normalize | iris-encode"
FUSING = "iris-prep {0} | iris-normalize | iris-fuse | iris-encode"
CALLS = Path(__file__).with_name("release_calls.py")
ROUNDS = 3


def release(options: Namespace, folder: Path) -> None:
    earlier = {"PATH": f"{options.release}/bin:{os.environ['PATH']}", "PYTHONPATH": str(options.release)}

    def both(before: str, now: str, measure: str = "cpu", cores: int = 1) -> tuple[float, float]:
        sides = (before, earlier), (now, {})
        rounds = [[command(line, folder, cores=cores, **setting) for line, setting in sides] for _ in range(ROUNDS)]
        then, today = (min(getattr(cost, measure) for cost in side) for side in zip(*rounds, strict=True))
        return then, today

    def called(name: str, prefix: str = "") -> tuple[float, float]:
        both(*(f"{prefix} {sys.executable} {CALLS} {name} >> {side}" for side in ("before", "now")))
        before, now = (min(map(float, (folder / side).read_text().split())) for side in ("before", "now"))
        command("rm before now", folder)
        return before, now

    images = options.images
    first, second = sorted(path for path in images.rglob("*") if path.suffix in (".jpg", ".png", ".bmp"))[:2]
    write_clip(folder / "clip.mp4", 1000)
    command(f"iris-prep {images} -o eyes; iris-prep {images} --align | iris-downscale --size 57 -o small", folder)
    command("iris-normalize eyes | iris-encode -o real.npz", folder, **earlier)  # which both can read
    write_chimeras(folder, options.gallery)
    search, pair = "iris-match g.npz one.npz --top 10", f"{PIPE.format(f'{first} {second}')} | iris-match --fmr 1e-4"
    seconds = {
        "Images to templates, one command": both(PIPE.format(images), f"iris-encode {images}"),
        "The same, in a pipe of three": both(PIPE.format(images), PIPE.format(images)),
        "`iris-sr` from 57 to 231": both("iris-sr small", "iris-sr small"),
        "The same, one image through the API": called("enlarge"),
        "1,000 frames of 640×480 to a template": both(FUSING.format("clip.mp4"), "iris-encode clip.mp4"),
        "A million pairs through the API": called("match"),
        "The same, with AVX2 only": called("match", f"{AVX2} NUMBA_CACHE_DIR={folder}"),
        f"One probe in {options.gallery:,} templates, wall": both(search, search, "wall", 2),
        "Two images to a decision, wall": both(pair, f"iris-match {first} {second} --fmr 1e-4", "wall", 2),
    }
    if options.video:
        seconds["A real video to a template"] = both(FUSING.format(options.video), f"iris-encode {options.video}")
    rows = [[name, f"{then:.3g} s", f"{now:.3g} s", f"{then / now:.2f}×"] for name, (then, now) in seconds.items()]
    imports = command("python -c 'import numpy, cv2, onnxruntime'", folder, cores=2, repeats=9).wall
    rows.append(["`import numpy, cv2, onnxruntime`, wall", "", f"{imports:.3g} s", ""])
    table("Beside release 0.1.0: CPU time", ["", "0.1.0", "Now", "Speed"], rows)
