"""Random camera effects on batches (n, 1, rows, columns) of pixels from 0 to 1, each image its own."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from iristools.codecs import through_codec
from iristools.resize import KERNELS, resize_matrix

# The luminance quantisation table of the JPEG standard, annex K.
JPEG_TABLE = """16 11 10 16 24 40 51 61  12 12 14 19 26 58 60 55  14 13 16 24 40 57 69 56  14 17 22 29 51 87 80 62
18 22 37 56 68 109 103 77  24 35 55 64 81 104 113 92  49 64 78 87 103 121 120 101  72 92 95 98 112 100 103 99"""


def between(low: float, high: float) -> float:
    """One random number for a whole batch, drawn without waiting for the device."""
    return low + (high - low) * torch.rand(()).item()


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(like), 1, 1, 1, device=like.device).uniform_(low, high)


def log_uniform(like: Tensor, low: float, high: float) -> Tensor:
    return uniform(like, math.log(low), math.log(high)).exp()


def normal(like: Tensor, sigma: float | Tensor) -> Tensor:
    return torch.randn(len(like), 1, 1, 1, device=like.device) * sigma


def chance(like: Tensor, probability: float) -> Tensor:
    return uniform(like, 0, 1) < probability


def field(like: Tensor, rows: int, columns: int | None = None) -> Tensor:
    """Smooth noise of about unit size, with so many independent values down and across."""
    coarse = torch.randn(len(like), 1, rows, columns or rows, device=like.device)
    return F.interpolate(coarse, like.shape[2:], mode="bilinear", align_corners=True)


def resized(images: Tensor, side: int, kernel: str = "bicubic") -> Tensor:
    """`resize.resize` of square images, unrounded."""
    if side == images.shape[-1]:
        return images
    matrix = _matrix(images.shape[-1], side, kernel, images.device)
    return matrix @ images @ matrix.T


def rounded(images: Tensor) -> Tensor:
    return (images.clamp(0, 1) * 255).round() / 255


def blurred(images: Tensor, sigma: Tensor, defocus: Tensor, motion: Tensor, *, angle: float | None = None) -> Tensor:
    """A Gaussian, a disc of radius `defocus` and a streak of length `motion` in pixels, at `angle` or any."""
    margin = min(8, min(images.shape[2:]) - 1)
    padded = F.pad(images, [margin] * 4, "reflect")
    down = torch.fft.fftfreq(padded.shape[2], device=images.device)[:, None]
    across = torch.fft.rfftfreq(padded.shape[3], device=images.device)
    frequency, direction = torch.hypot(down, across), uniform(images, 0, math.pi)
    direction = direction if angle is None else direction.fill_(angle)
    # A disc's transfer function is close to that of a box with the same variance.
    transfer = torch.exp(-2 * (math.pi * sigma * frequency) ** 2) * _sinc(3**0.5 * defocus * frequency)
    transfer = transfer * _sinc(motion * (across * direction.cos() + down * direction.sin()))
    result = torch.fft.irfft2(torch.fft.rfft2(padded) * transfer, padded.shape[2:])
    return result[..., margin:-margin, margin:-margin]


def noisy(images: Tensor, levels: Tensor) -> Tensor:
    return rounded(images + levels / 255 * torch.randn_like(images))


def compressed(images: Tensor, probability: float, lowest: int = 25) -> Tensor:
    """JPEG at a random quality, for some of the images."""
    basis, table = _jpeg_constants(images.device)
    rows, columns = images.shape[2:]
    quality = uniform(images, lowest, 98)[..., None]
    steps = (table * torch.where(quality < 50, 50 / quality, 2 - quality / 50)).round().clamp(1, 255) / 255
    padded = F.pad(images - 128 / 255, [0, -columns % 8, 0, -rows % 8], "replicate")
    blocks = padded[:, 0].unflatten(2, (-1, 8)).unflatten(1, (-1, 8)).transpose(2, 3)
    spectra = (blocks.flatten(3) @ basis.T / steps[:, 0]).round() * steps[:, 0]
    result = (spectra @ basis).unflatten(3, (8, 8)).transpose(2, 3).reshape(padded.shape) + 128 / 255
    return torch.where(chance(images, probability), rounded(result[..., :rows, :columns]), images)


def through_video(images: Tensor, probability: float) -> Tensor:
    """Some of the images through a real video codec, as the frames of one clip."""
    chosen, result = chance(images, probability).flatten(), images.clone()
    if chosen.any():
        codec, quantizers = ("h264", (10, 28)) if between(0, 1) < 0.75 else ("mpeg4", (2, 7))
        frames = (255 * rounded(images[chosen, 0])).round().byte().cpu().numpy()
        decoded = np.stack(through_codec(list(frames), codec, int(between(*quantizers))))
        result[chosen, 0] = torch.from_numpy(decoded).to(images) / 255
    return result


def through_camera(images: Tensor, side: int, strength: Tensor) -> Tensor:
    """Square images as an unknown small camera gives them. A `strength` of 0 leaves them clean."""
    # Mixtures of these span what lenses and sensors do: bilinear is close to area sampling behind a good lens.
    kernels = torch.cat([resized(images, side, kernel) for kernel in KERNELS], 1)
    shares = (3 * torch.randn(len(images), len(KERNELS), 1, 1, device=images.device)).softmax(1)
    small = (kernels * shares).sum(1, True)
    small = torch.where(chance(images, 0.03), F.interpolate(images, side, mode="bilinear"), small)  # aliased
    small = blurred(small, *(strength * uniform(images, 0, most) * chance(images, 0.07) for most in (0.8, 1.5, 2.5)))
    levels = strength * log_uniform(images, 0.7, 6) * (1 + 3 * chance(images, 0.12)) * chance(images, 0.85)
    shot = uniform(images, -1, 1).clamp(0)  # the share of the noise's power that grows with the light
    small = small + levels / 255 * (1 + shot * (2.5 * small.clamp(0) - 1)).sqrt() * torch.randn_like(small)
    halo = small - blurred(small, uniform(images, 0.6, 1.3), 0 * strength, 0 * strength)
    small = rounded(small + strength * uniform(images, 0, 1) * chance(images, 0.12) * halo)
    stored = torch.where(chance(images, 0.75), compressed(small, 0.35, 25), compressed(small, 1, 80))
    return torch.where(strength > 0, through_video(stored, 0.15), small)


def _sinc(x: Tensor) -> Tensor:
    x = math.pi * x.abs() + 1e-6
    return x.sin() / x


@cache
def _matrix(before: int, after: int, kernel: str, device: torch.device) -> Tensor:
    return torch.from_numpy(resize_matrix(before, after, kernel)).to(device)


@cache
def _jpeg_constants(device: torch.device) -> tuple[Tensor, Tensor]:
    index = torch.arange(8.0)
    cosines = torch.cos((2 * index + 1) * index[:, None] * math.pi / 16) / 2
    cosines[0] /= 2**0.5
    return torch.kron(cosines, cosines).to(device), torch.tensor([*map(float, JPEG_TABLE.split())], device=device)
