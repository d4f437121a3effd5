"""What frames agree on: register, even out the light, reject what differs, take each detail at its clearest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from iristools.fusion.registration import MODES, best_roll, refine, rolled, warp
from iristools.geometry import Strip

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
# A codec copies its errors from frame to frame. In a small iris they are as large as the texture, and pass for it.
REPEATING, SMALL = 0.03, 20  # the correlation of neighbouring frames' errors, and the iris radius
CONTRAST = 0.03  # of a typical texture


@dataclass(frozen=True)
class Consensus:
    """What some frames agree on, in logarithms of brightness. The first four maps are on the frames' own grid."""

    detail: np.ndarray
    plain: np.ndarray  # the mean of what could be iris, as the frames lie
    support: np.ndarray  # the sum of the frames' trust
    seen: np.ndarray  # the share of the frames that see each place
    shade: np.ndarray  # on the COARSE grid, how much brighter than its iris each place is
    scatter: np.ndarray  # on the COARSE grid, the variance of the finest detail from frame to frame
    level: float  # of the iris
    frames: int
    coded: float  # the share of those frames whose detail is in good part a codec's


class Evidence(NamedTuple):
    """What the fuser's network sees: planes on the COARSE grid, each of about unit size."""

    texture: np.ndarray
    calm: np.ndarray
    seen: np.ndarray
    support: np.ndarray
    detail: np.ndarray  # the texture before it was evened
    shade: np.ndarray
    noise: np.ndarray
    contrast: np.ndarray  # its logarithm, against CONTRAST


class Texture(NamedTuple):
    """A consensus with its strongest patches toned down."""

    values: np.ndarray
    calm: np.ndarray  # where it is well supported, and quiet enough to be iris
    contrast: float  # its usual size there
    evidence: Evidence


def consensus(frames: Sequence[Strip]) -> Consensus:
    """Of two frames or more."""
    logs = [np.log(frame.image.astype(np.float32) + DARK) for frame in frames]
    masks = [(frame.mask & (frame.image < 254)).astype(np.float32) for frame in frames]
    coarse = _coarse(np.stack(logs))
    plausible = _plausible(coarse, _coarse(np.stack(masks)))
    warps = _register(coarse, plausible)
    images = _warped(logs, warps, cv2.INTER_CUBIC)
    visible = _warped(masks, warps) > 0.5
    trust = visible * resized(_agreement(coarse := _coarse(images), _warped(plausible, warps)), images.shape[1:])
    light = smoothed(images * trust, LIGHT) / (smoothed(trust, LIGHT) + 1e-6)
    weights = _coarse(trust) + 1e-4
    fine = coarse - smoothed(coarse, PATCH)
    return Consensus(
        detail=_detail(images - light, trust),
        plain=_mean(np.stack(logs), resized(plausible, images.shape[1:]) * masks + 1e-4),
        support=trust.sum(axis=0),
        seen=visible.mean(axis=0, dtype="f4"),
        shade=_mean(coarse - np.average(coarse, axis=(1, 2), weights=weights, keepdims=True), weights),
        scatter=_mean((fine - _mean(fine, weights)) ** 2, weights),
        level=float(np.average(light, weights=trust)) if trust.any() else 0,
        frames=len(frames),
        coded=float(max(frame.native_r for frame in frames) < SMALL and _repeats(coarse, weights)),
    )


def pooled(parts: Sequence[Consensus]) -> Consensus:
    """Several as one: registered to each other, and each place weighted by the frames that support it."""
    frames = np.array([part.frames for part in parts], "f4")
    shares = _coarse(np.stack([part.support / part.frames for part in parts]))
    warps = _register(_coarse(np.stack([part.detail for part in parts])), shares)
    warps -= np.average(warps, axis=0, weights=frames)
    support = _warped([part.support for part in parts], warps)
    weights = support + 1e-6
    return Consensus(
        detail=_mean(_warped([part.detail for part in parts], warps, cv2.INTER_CUBIC), weights),
        plain=_mean(np.stack([part.plain for part in parts]), weights),
        support=support.sum(axis=0),
        seen=np.average(_warped([part.seen for part in parts], warps), axis=0, weights=frames),
        shade=_mean(_warped([part.shade for part in parts], warps), _coarse(weights)),
        scatter=_mean(_warped([part.scatter for part in parts], warps), _coarse(weights)),
        level=float(np.average([part.level for part in parts], weights=weights.sum(axis=(1, 2)))),
        frames=int(frames.sum()),
        coded=float(np.average([part.coded for part in parts], weights=frames)),
    )


def texture_of(found: Consensus) -> Texture | None:
    """None if the frames show no iris."""
    usual = np.average(found.support, weights=found.support + 1e-9)
    if not (supported := found.support > SUPPORT * usual).any():
        return None
    values, calm = _evened(found.detail, supported)
    contrast = float(np.abs(values)[calm].mean()) + 1e-3
    maps = [values / contrast, calm, found.seen, found.support / usual, found.detail / contrast]
    texture, coarse_calm, seen, support, detail = _coarse(np.stack(maps, dtype="f4"))
    error = np.sqrt(found.scatter / (support * usual + 0.5))
    evidence = Evidence(
        texture=texture,
        calm=coarse_calm,
        seen=seen,
        support=support,
        detail=np.arcsinh(detail) / 2,
        shade=np.arcsinh(8 * found.shade),
        noise=np.arcsinh(3 * error / contrast),
        contrast=np.full(COARSE, np.log(contrast / CONTRAST), "f4"),
    )
    return Texture(values, calm, contrast, evidence)


def _repeats(images: np.ndarray, weights: np.ndarray) -> bool:
    """Whether what registered frames show beyond their mean carries over from each to the next."""
    detail = images - smoothed(images, 2 * PATCH)
    errors, both = detail - _mean(detail, weights), np.minimum(weights[1:], weights[:-1])
    return bool((errors[1:] * errors[:-1] * both).sum() > REPEATING * (errors[1:] ** 2 * both).sum())


def _warped(maps: Iterable[np.ndarray], warps: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
    return np.stack([warp(values, parameters, how=how) for values, parameters in zip(maps, warps, strict=True)])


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
    warps = np.zeros((len(logs), MODES))
    for stage in range(3):
        moved = _warped(textures, warps)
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
