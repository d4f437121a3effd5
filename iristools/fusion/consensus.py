"""What frames agree on: register, even out the light, reject what differs, take each detail at its clearest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from iristools.fusion.method import Layer
from iristools.fusion.registration import best_roll, refine, rolled, warp

COARSE = (32, 256)  # the grid of registration and of weights; lengths below are in its pixels
LIGHT = 7.0  # what varies more slowly than this is light, not texture
SCALES = (0.8, 1.6, 3.2)  # the blurs that part the bands of detail
PATCH = 2.0  # over which frames are checked against each other
REGION = 14.0  # over which a frame's sharpness and noise are estimated
DARK = 8  # grey levels added before the logarithm, since noise does not shrink with the light
TOLERANCE = 4.0  # times the usual squared misfit, at which a frame's patch counts half
STRANGE = 0.22  # the logarithm of how much brighter or darker than its iris a patch may be
SUPPORT = 0.35  # of the usual trust, below which the result is masked
BOOSTS = (1, 1.7, 1.7, 1)  # of the bands, from fine to coarse, against the blur that all frames share
BUSY = 2.0  # times the usual local contrast, above which a patch of the result is lashes
CONTRAST = 0.03  # of a typical texture


@dataclass(frozen=True)
class Consensus:
    """Logarithms of brightness, on the frames' own grid."""

    level: float
    texture: np.ndarray
    calm: np.ndarray  # where it is well supported, and quiet enough to be iris
    contrast: float  # the texture's usual size there
    # Planes on the COARSE grid, each of about unit size: the texture, where it is calm, the share of the frames that
    # see each place, their support, the texture before it was evened, shade, noise, and the contrast.
    evidence: np.ndarray

    def layer(self, texture: np.ndarray, mask: np.ndarray) -> Layer:
        return Layer(np.exp(self.level + texture) - DARK, mask.astype(np.float32))


def consensus(layers: Sequence[Layer]) -> Consensus | None:
    """Of two frames or more. None if they show no iris."""
    logs = [np.log(layer.image + DARK) for layer in layers]
    masks = [((layer.weight > 0) & (layer.image < 254)).astype(np.float32) for layer in layers]
    coarse = _coarse(np.stack(logs))
    plausible = _plausible(coarse, _coarse(np.stack(masks)))
    warps = _register(coarse, plausible)
    images = np.stack([warp(log, p, how=cv2.INTER_CUBIC) for log, p in zip(logs, warps, strict=True)])
    visible = np.stack([warp(mask, p) > 0.5 for mask, p in zip(masks, warps, strict=True)])
    plausible = np.stack([warp(values, p) for values, p in zip(plausible, warps, strict=True)])
    trust = visible * resized(_agreement(coarse := _coarse(images), plausible), images.shape[1:])
    light = smoothed(images * trust, LIGHT) / (smoothed(trust, LIGHT) + 1e-6)
    support = trust.sum(axis=0)
    usual = np.average(support, weights=support + 1e-9)
    if not (seen := support > SUPPORT * usual).any():
        return None
    detail = _detail(images - light, trust)
    texture, calm = _evened(detail, seen)
    contrast = float(np.abs(texture)[calm].mean()) + 1e-3
    maps = [texture / contrast, calm, visible.mean(axis=0), support / usual, detail / contrast]
    evidence = [*_coarse(np.stack(maps, dtype="f4")), *_shade_and_noise(coarse, _coarse(trust) + 1e-4, contrast)]
    evidence[4] = np.arcsinh(evidence[4]) / 2
    evidence.append(np.full(COARSE, np.log(contrast / CONTRAST), "f4"))
    return Consensus(float(np.average(light, weights=trust)), texture, calm, contrast, np.stack(evidence))


def _shade_and_noise(images: np.ndarray, weights: np.ndarray, contrast: float) -> list[np.ndarray]:
    """How much brighter than its iris each place is, and how uncertain the frames leave its fine detail."""
    levels = np.average(images, axis=(1, 2), weights=weights, keepdims=True)
    fine = images - smoothed(images, PATCH)
    error = np.sqrt(_mean((fine - _mean(fine, weights)) ** 2, weights) / (weights.sum(axis=0) + 0.5))
    return [np.arcsinh(8 * _mean(images - levels, weights)), np.arcsinh(3 * error / contrast)]


def _evened(texture: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The texture with its strongest patches toned down, and where it is calm enough to be iris."""
    energy, area = smoothed(np.stack([texture**2 * seen, seen], dtype="f4"), 1.5 * PATCH)
    contrast = np.sqrt(energy / (area + 1e-6))
    contrast /= np.median(contrast[seen]) + 1e-9
    return texture * np.sqrt(2 / (1 + contrast**2)), seen & (contrast < BUSY)


def _plausible(images: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """From 0 to 1, how far a patch could be iris, by its brightness within its own frame."""
    # The lower half tells the iris's brightness, since a blink may cover most of the rest.
    lower = visible * np.where(np.arange(COARSE[1]) < COARSE[1] // 2, 1, 1e-3) + 1e-9
    pairs = zip(images[:, ::2, ::2], lower[:, ::2, ::2], strict=True)
    levels = [np.quantile(image, 0.5, method="inverted_cdf", weights=weights) for image, weights in pairs]
    deviation = smoothed(((images - np.array(levels, "f4")[:, None, None]) * visible) ** 2, PATCH)
    return visible / (1 + (deviation / STRANGE**2) ** 2)


def _register(logs: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """Each frame's warp, towards the mean of their geometries: that is truer than any one of them."""
    textures = smoothed(logs, 0.8)
    textures = (textures - smoothed(textures * visible, 3.5) / (smoothed(visible, 3.5) + 1e-6)) * visible
    spread = np.abs(textures).sum(axis=(1, 2), keepdims=True) / (visible.sum(axis=(1, 2), keepdims=True) + 1)
    textures = np.tanh(textures / (2 * spread + 1e-6))  # so that no glint or lash outweighs the iris
    warps = np.zeros((len(logs), 11))
    for stage in range(3):
        moved = np.stack([warp(texture, p) for texture, p in zip(textures, warps, strict=True)])
        total = moved.sum(axis=0)
        for index, texture in enumerate(textures):
            others = (total - moved[index]) / (len(logs) - 1)
            if stage == 0:
                warps[index] = rolled(best_roll(others, texture), COARSE[1])
            else:
                warps[index] = refine(others, texture, visible[index], warps[index])
            moved[index] = warp(texture, warps[index])
            total = others * (len(logs) - 1) + moved[index]
        warps -= warps.mean(axis=0)
    return warps


def _agreement(images: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """From 0 to 1, how far each frame shows what the others do. Blinks and glints get almost 0."""
    trust = visible
    for _ in range(3):
        weight = trust + 1e-4
        light = smoothed(images * weight, 3 * LIGHT) / smoothed(weight, 3 * LIGHT)
        texture = images - light
        misfit = smoothed((texture - _median(texture, weight)) ** 2, PATCH)
        usual = np.median(misfit[visible > 0.5]) if visible.max() > 0.5 else 1
        trust = visible / (1 + (misfit / (TOLERANCE * usual + 1e-6)) ** 2)
    return trust


def _detail(textures: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Band by band, the best linear estimate from frames that each show it with their own gain and noise."""
    weight = trust + 1e-6
    textures = textures * trust + _mean(textures, weight) * (1 - trust)
    fused = np.zeros_like(textures[0])
    blurs = [textures, *(smoothed(textures, scale) for scale in SCALES), 0 * textures]
    for (finer, coarser), boost in zip(pairwise(blurs), BOOSTS, strict=True):
        band = finer - coarser
        total, weights = (band * weight).sum(axis=0), weight.sum(axis=0)
        others = (total - band * weight) / np.maximum(weights - weight, 1e-6)

        def local(values: np.ndarray) -> np.ndarray:
            return smoothed(resized(values * weight, (8, 64)), REGION) / smoothed(resized(weight, (8, 64)), REGION)

        power, shared = local(band * band), np.maximum(local(band * others), 0)
        signal = shared.mean(axis=0) + 1e-9
        gain = shared / signal + 0.05
        noise = np.maximum(power - gain**2 * signal, 0.1 * power) + 1e-9
        worth = gain / noise
        best = (gain**2 * worth).sum(axis=0) / (gain * worth).sum(axis=0)
        worth, gain, prior = (resized(x, band.shape[1:]) for x in (worth, gain, 1 / signal[None]))
        estimate = (worth * weight * band).sum(axis=0) / ((worth * weight * gain).sum(axis=0) + prior[0])
        fused += boost * resized(best[None], band.shape[1:])[0] * estimate
    return fused


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights).sum(axis=0) / weights.sum(axis=0)


def _median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Close to the weighted median over the frames, without sorting."""
    centre = _mean(values, weights)
    for _ in range(3):
        centre = _mean(values, weights / (np.abs(values - centre) + 0.02))
    return centre


def _coarse(frames: np.ndarray) -> np.ndarray:
    return resized(frames, COARSE)


def resized(frames: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if frames.shape[1:] == shape:
        return frames
    how = cv2.INTER_AREA if shape[0] < frames.shape[1] else cv2.INTER_LINEAR
    return np.stack([cv2.resize(frame, shape[::-1], interpolation=how) for frame in frames])


def smoothed(frames: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur that wraps around the iris. A wide one is done on a smaller copy."""
    rows, columns = frames.shape[1:]
    across, down = sigma * columns / COARSE[1], sigma * rows / COARSE[0]
    if min(across, down) > 3 and rows >= 16:
        return resized(smoothed(resized(frames, (rows // 2, columns // 2)), sigma), (rows, columns))
    pad = min(int(3 * across) + 1, columns)
    wrapped = (cv2.copyMakeBorder(frame, 0, 0, pad, pad, cv2.BORDER_WRAP) for frame in frames)
    return np.stack([cv2.GaussianBlur(frame, (0, 0), across, None, down)[:, pad:-pad] for frame in wrapped])
