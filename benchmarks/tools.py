"""Every tool through its command, with folders and with pipes, and through the Python API."""

from argparse import Namespace
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from timing import command, function, table

from iristools import sheets
from iristools.cli.manual import VERBS
from iristools.encoding.learned import Encoder
from iristools.files.models import load_model
from iristools.files.samples.stream import stream_writer
from iristools.files.sets import open_samples
from iristools.fusion.robust import Robust
from iristools.quality.reference import psnr, ssim, vif
from iristools.resize import resize
from iristools.rubbersheet import normalize
from iristools.segmentation.segment import segment
from iristools.superres.net import enlarge
from iristools.synth.render import synthesize

# The tool with its options, the set that it reads, and what it writes.
CHAIN = (
    ("iris-prep", "raw", "eyes"),
    ("iris-downscale --factor 4", "eyes", "small"),
    ("iris-sr", "small", "restored"),
    ("iris-quality --reference eyes", "restored", "quality.csv"),
    ("iris-normalize", "eyes", "strips"),
    ("iris-fuse", "frames", "fused"),
    ("iris-encode", "strips", "codes.npz"),
    ("iris-view", "eyes", "sheet.png"),
)


def start_up(options: Namespace, folder: Path) -> None:
    lines = ["python -c 'import numpy'", *(f"iris-{verb} --help" for verb in VERBS)]
    # In rounds, since the machine's speed drifts by more than the commands differ.
    numpy, *helps = 1000 * np.min([[command(line, folder).wall for line in lines] for _ in range(9)], axis=0)
    table(
        "Start-up",
        ["Command", "Wall"],
        [["import numpy", f"{numpy:.0f} ms"], ["slowest --help", f"{max(helps):.0f} ms"]],
    )


def tools(options: Namespace, folder: Path) -> None:
    cells: dict[str, list[str]] = {}
    for size in options.sizes:
        repeats = 3 if size == 1 else 1

        def timed(name: str, line: str, size: int = size, repeats: int = repeats) -> None:
            cost = command(line, folder, repeats=repeats)
            spent = f"{cost.wall:.2f} s wall" if size == 1 else f"{1000 * cost.cpu / size:.1f} ms"
            cells.setdefault(name, []).append(f"{spent}, {cost.memory:.0f} MB")

        captures = min(size, 4)
        command("rm -rf ./*", folder)
        timed("iris-synth", f"iris-synth --eyes {size // captures} --captures {captures} -o raw")
        for tool, source, output in CHAIN:
            if source == "frames":  # each eye's captures stand for a sequence
                command("rm -rf frames; cp -al strips frames; rm frames/manifest.csv", folder)
                command("awk -F, -v OFS=, 'NR > 1 {$6 = $4} 1' strips/manifest.csv > frames/manifest.csv", folder)
            timed(tool, f"{tool} {source} -o {output}")
            _as_stream(folder / source, folder / "piped")
            timed(f"{tool}, in a pipe", f"cat piped | {tool}")
        others = "codes.npz codes.npz" if size == 1 else "codes.npz"
        timed("iris-match", f"iris-match {others} -o scores.npz")
        if size == 1:
            (folder / "scores.npz").write_text("probe_eye,reference_eye,distance\na,a,0.1\na,b,0.5\n")
        timed("iris-eer", "iris-eer scores.npz")
    api = {name: f"{1000 * seconds:.1f} ms" for name, seconds in _api().items()}
    rows = [[f"`{name}`", *row, api.get(name.split()[0], "") * ("pipe" not in name)] for name, row in cells.items()]
    table("Tools: CPU time an image, and peak memory", ["Images", *map(str, options.sizes), "API"], rows)


def jobs(options: Namespace, folder: Path) -> None:
    """What is done around the chain. Those that take all pairs have a hundred times the work at ten times the size."""
    lines = (
        "iris-quality eyes -o quality.csv",
        "iris-prep eyes/images --masks eyes/masks",
        "iris-downscale eyes --factor 4 --frames 4 --codec h264 -o clips",
        "iris-fuse clips",
        "iris-select eyes --where subject!=001",
        "iris-select codes.npz --where subject!=001 -o fewer.npz",
        "iris-match codes.npz --by subject --top 5 --fpir 1e-2",
        "iris-eer scores.npz --worst 20 -o worst.csv",
        "iris-eer scores.npz --samples quality.csv --by quality",
        "iris-eer scores.npz --samples quality.csv --reject quality",
        "iris-view eyes --pairs worst.csv -o pairs.png",
    )
    sizes, rows = (6, 200, 2000), [[f"`{line.split(' -o')[0]}`"] for line in lines]
    for size in sizes:
        command(f"rm -rf ./*; iris-synth --eyes {size // 2} --captures 2 -o eyes", folder)
        command("iris-encode eyes -o codes.npz; iris-match codes.npz -o scores.npz", folder)
        for row, line in zip(rows, lines, strict=True):
            cost = command(line, folder)
            row.append(f"{cost.cpu:.1f} s, {cost.memory:.0f} MB")
    table("Around the chain: CPU time and peak memory", ["Images", *map(str, sizes)], rows)


def _as_stream(source: Path, target: Path) -> None:
    """A sample folder as the tool before would have sent it."""
    found = open_samples([source], "eyes", "strips")
    with target.open("wb") as file, stream_writer(file, found.header) as add:
        for sample in found.samples:
            add(replace(sample, image=sample.pixels()).packed(compress=False))


def _api() -> dict[str, float]:
    eyes = [synthesize(index // 4, index) for index in range(32)]
    strips = [normalize(eye) for eye in eyes]
    eye, strip, small = cycle(eyes), cycle(strips), cycle([resize(e.image, (70, 80)) for e in eyes])
    segmenter, net, fuser, code = (load_model(None, task) for task in ("segmenter", "net", "fuser", "code"))
    encoder = Encoder(model=code)
    rng = np.random.default_rng(0)
    calls = {
        "iris-synth": lambda: synthesize(0, int(rng.integers(999))),
        "iris-prep": lambda: segment(next(eye).image, segmenter),
        "iris-downscale": lambda: resize(next(eye).image, (70, 80)),
        "iris-sr": lambda: enlarge(next(small), (280, 320), net),
        "iris-quality": lambda: [measure(eyes[0].image, eyes[1].image) for measure in (psnr, ssim, vif)],
        "iris-normalize": lambda: normalize(next(eye)),
        "iris-encode": lambda: encoder.encode(next(strip)),
        "iris-view": lambda: sheets.draw(eyes[0].image, eyes[0].mask, eyes[0].geometry, 240),
    }
    return {name: function(call) for name, call in calls.items()} | {
        "iris-fuse": function(lambda: Robust(model=fuser).fuse(strips[:4])) / 4
    }
