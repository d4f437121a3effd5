"""Training the network that restores one enlarged eye from stacked frames, on simulated clips of any quality."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from iristools.degradation import Degradation
from iristools.drift import drifting, moved
from iristools.files.models import load_model
from iristools.fusion.stack import PLANES, SCALE, enlarged_mean, planes_of, stacked
from iristools.resize import KERNELS
from iristools.training.camera import between, resized
from iristools.training.examples import Example, TrainingSet
from iristools.training.networks.exchange import restore
from iristools.training.pictures import varied
from iristools.training.srcnn import central, negative_psnr
from iristools.training.task import Forward, TrainingTask

SMALL_SIDE = 32  # of the frames
BORDER = 2 * SCALE  # pixels that drift out of view, and are not scored
FACTORS = (2.5, 8.5)  # by which the pictures are shrunk
FRAMES = (2, 26)
# Each codec with its share of the clips, and its range of quantisers.
CODECS = {"": (0.45, 0, 1), "h264": (0.35, 12, 28), "mjpeg": (0.13, 2, 9), "mpeg4": (0.07, 2, 7)}


class BurstTask(TrainingTask):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        "burst": {"architecture": "Restorer", "arguments": {"scale": SCALE, "width": 48, "blocks": 6, "planes": PLANES}}
    }
    kinds = ("eyes", "images")
    least_side = math.ceil(SMALL_SIDE * FACTORS[1])
    batch = 40
    learning_rate = 7e-4
    weight_decay = 0.05
    quantized = True
    measure = "−PSNR"

    @staticmethod
    def prepare(example: Example) -> Example:
        return central(example)

    def start(self) -> None:
        """From the single-image network of the same factor, which knows eyes already, and blind to the new planes."""
        weights = restore(load_model(None, "net"), f"x{SCALE}").state_dict()
        pixels = weights["stem.weight"][:, :1]
        weights["stem.weight"] = torch.cat([pixels, 0 * pixels.expand(-1, PLANES - 1, -1, -1)], 1)
        self.network.load_state_dict(weights)

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        pictures = varied(examples, self.batch, round(SMALL_SIDE * between(*FACTORS)))
        sharp, mask = (resized(layer, SCALE * SMALL_SIDE) for layer in (pictures.image, pictures.mask))
        rng = np.random.default_rng(int(between(0, 1 << 24)))
        clips = [_filmed(255 * layers[0], layers[1], rng) for layers in torch.cat([sharp, mask], 1).cpu().numpy()]
        planes, mean, truth, mask = (
            torch.from_numpy(np.stack(column)).to(sharp) for column in zip(*clips, strict=True)
        )
        layers = mean / 255 + forward(planes)[:, 0], truth / 255, mask.clamp(0) + 1e-3
        estimate, truth, mask = (layer[:, None, BORDER:-BORDER, BORDER:-BORDER] for layer in layers)
        return (negative_psnr(estimate, truth) + negative_psnr(estimate, truth, mask)) / 2


def _filmed(picture: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The network's input for a random clip of a picture, the mean that it adds to, and the truth in that pose."""

    def log_uniform(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    codec = str(rng.choice(list(CODECS), p=[share for share, _, _ in CODECS.values()]))
    how = Degradation(
        kernel=str(rng.choice(list(KERNELS))),
        defocus=rng.uniform(0.4, 1) * (rng.random() < 0.15),
        noise=log_uniform(0.8, 8),
        codec=codec,
        quantizer=int(rng.integers(*CODECS[codec][1:])),
    )
    count, shape = (
        int(rng.triangular(FRAMES[0], 14, FRAMES[1]) if rng.random() < 0.8 else rng.integers(2, 6)),
        (SMALL_SIDE,) * 2,
    )
    frames, motions = drifting(
        picture, shape, count, how, rng, step=log_uniform(0.03, 1) if rng.random() < 0.4 else 0.5
    )
    # As in use, the grid is that of one of the frames, and the others are registered to it only so well.
    reference = np.vstack([motions[rng.integers(count)], (0, 0, 1)])
    points = np.stack([*np.indices((2 * SMALL_SIDE,) * 2)[::-1] / 2 - 0.25, np.ones((2 * SMALL_SIDE,) * 2)])
    error = log_uniform(0.01, 0.1) * rng.standard_normal((count, 2, 1, 1))
    places = np.einsum("fij,jyx->fiyx", motions @ np.linalg.inv(reference), points) + error - error.mean(axis=0)
    stack = stacked(frames, places.astype("f4"))
    return planes_of(stack), enlarged_mean(stack), moved(picture, reference[:2]), moved(mask, reference[:2])
