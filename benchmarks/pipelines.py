"""Whole jobs beside the peers: images to templates and to an EER, video, quality and super-resolution."""

import json
import subprocess
from argparse import Namespace
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from timing import command, function, table

import iristools as it
from iristools.degradation import Degradation
from iristools.drift import drifting
from iristools.files.images import decode_image
from iristools.files.models import load_model
from iristools.files.samples.plain import list_files
from iristools.quality.reference import psnr, ssim, vif
from iristools.resize import resize
from iristools.segmentation.segment import segment
from iristools.superres.net import enlarge
from iristools.synth.render import synthesize

PEER_IMAGES = 100
OSIRIS = """Load List of images = list.txt
Load Gabor filters = data/filters.txt
Load Application points = data/points.txt
Load original images = some/
Process segmentation = yes
Minimum diameter for pupil = 50
Maximum diameter for pupil = 160
Minimum diameter for iris = 160
Maximum diameter for iris = 280
"""
OSIRIS_CODES = (
    "Process normalization = yes\nProcess encoding = yes\nSave iris codes = out/\nSave normalized masks = out/\n"
)


def peer_times(python: Path, names: str) -> dict[str, float]:
    script = Path(__file__).with_name("peer_calls.py")
    return json.loads(subprocess.run([python, script, *names.split()], check=True, stdout=subprocess.PIPE).stdout)


def templates(options: Namespace, folder: Path) -> None:
    root, keys = list_files([options.images])
    images = [decode_image((root / key).read_bytes()) for key in keys[:PEER_IMAGES]]
    model, chain = load_model(None, "segmenter"), f"iris-prep {options.images} | iris-normalize | iris-encode"
    seconds = {
        "Segmentation, API": function(lambda: [segment(image, model) for image in images]) / len(images),
        "Image to template, one command": command(f"iris-encode {options.images}", folder, cores=1).cpu / len(keys),
        "Image to template, three tools in a pipe": command(chain, folder, cores=1).cpu / len(keys),
    }
    command("mkdir -p some out", folder)
    for index, image in enumerate(images):
        cv2.imwrite(str(folder / f"some/{index}.bmp"), image)
    if options.osiris:
        command(f"ls some > list.txt; ln -sfn {options.osiris}/data data", folder)
        for name, settings in (
            ("OSIRIS, segmentation", OSIRIS),
            ("OSIRIS, image to code", OSIRIS + OSIRIS_CODES),
        ):
            (folder / "process.ini").write_text(settings)
            seconds[name] = command(f"{options.osiris}/osiris .", folder, cores=1).cpu / len(images)
    if options.usit:
        line = f"""{options.usit}/caht -i 'some/*.bmp' -o 'out/?1.png' -m 'out/?1.mask.bmp' -s 512 64 -e -q
            {options.usit}/lg -i 'out/*.png' -o 'out/?1.code.bmp' -q"""
        seconds["USIT caht and lg"] = command(line, folder, cores=1).cpu / len(images)
    if options.open_iris:
        seconds |= peer_times(options.open_iris / "bin/python", "open_iris")
    rows = [[name, f"{1000 * value:.1f} ms"] for name, value in seconds.items()]
    rows.append(
        [
            f"{len(keys):,} images to an EER, two cores",
            command(f"iris-match {options.images} | iris-eer", folder, cores=2),
        ]
    )
    table("From images to templates: CPU time an image", ["", "Cost"], rows)


def write_clip(path: Path, count: int) -> None:
    """Forty captures of an artificial eye, over and over. The eye moves more from frame to frame than a real one."""
    frames = [synthesize(0, index, shape=(480, 640), radius=70).image for index in range(40)]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=30, options={"qmin": "2", "qmax": "4"})
        stream.height, stream.width = frames[0].shape
        for index in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frames[index % 40], format="gray")))
        container.mux(stream.encode())


def video(options: Namespace, folder: Path) -> None:
    rows = []
    for count in (400, 4000):
        write_clip(folder / "clip.mp4", count)
        cost = command("iris-encode clip.mp4", folder, cores=2)
        rows.append([count, f"{count / cost.wall:.0f}", f"{cost.memory:.0f} MB"])
    table("A 640×480 video to a template, two cores", ["Frames", "Frames a second", "Largest process"], rows)


def measures(options: Namespace, folder: Path) -> None:
    first, second = (synthesize(0, index, shape=(231, 231)).image for index in (0, 1))
    seconds = {"PSNR, SSIM and VIF": function(lambda: [measure(first, second) for measure in (psnr, ssim, vif)])}
    if options.peers:
        seconds |= peer_times(options.peers / "bin/python", "skimage piq sewar")
    table(
        "Quality of a 231×231 pair",
        ["", "CPU"],
        [[name, f"{1000 * s:.1f} ms"] for name, s in seconds.items()],
    )


def super_resolution(options: Namespace, folder: Path) -> None:
    import torch

    from iristools.training.networks.exchange import restore

    torch.set_num_threads(1)
    image, model = synthesize(0, 0, shape=(231, 231)).image, load_model(None, "net")
    seconds = {
        f"`net` from {n}": function(partial(enlarge, resize(image, (n, n)), (231, 231), model))
        for n in (115, 57, 29, 15)
    }
    eye = synthesize(0, 0, shape=(228, 228))
    frames = [
        it.segment(f) for f in drifting(eye.image, (57, 57), 16, Degradation(noise=3), np.random.default_rng(0))[0]
    ]
    seconds["One fused eye from 16 frames of 57"] = function(lambda: it.fuse(frames, size=231))
    seconds["`net` on four of those"] = function(lambda: [it.enlarge(frame, size=231) for frame in frames[:4]])
    srcnn, padded = (
        restore(load_model(None, "srcnn"), "x2"),
        torch.tensor(np.pad(image, 6) / 255).float()[None, None],
    )
    with torch.inference_mode():
        seconds["SRCNN in PyTorch, one pass"] = function(partial(srcnn, padded))
        seconds["the same, channels last"] = function(partial(srcnn.to(memory_format=torch.channels_last), padded))
    table(
        "Super-resolution to 231×231",
        ["", "CPU"],
        [[name, f"{1000 * s:.1f} ms"] for name, s in seconds.items()],
    )
