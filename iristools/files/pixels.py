"""From the pixels that images and videos store to the ones that we work on: 8 bits, upright, and grey."""

import numpy as np
from PIL import Image

from iristools.errors import UnreadableError

DEPTHS = (8, 10, 12, 14, 16)  # of the data that cameras store in 16 bits
HIGHLIGHTS = 0.02  # the share of the pixels that may be hot, or glints: the ring of CASIA's lamps covers 0.01
CLIPPED = 0.25  # the share of white pixels beyond which a channel has lost some of the iris, and not just sclera
FAINT = 0.5  # of the strongest channel's contrast, below which another is mostly rounding and noise
# For each EXIF orientation, what puts it right: whether to transpose, and then which axes to reverse.
ORIENTATIONS = {2: (False, (1,)), 3: (False, (0, 1)), 4: (False, (0,))}
ORIENTATIONS |= {5: (True, ()), 6: (True, (1,)), 7: (True, (0, 1)), 8: (True, (0,))}


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transposed, reversed_axes = ORIENTATIONS.get(orientation, (False, ()))
    return np.ascontiguousarray(np.flip(pixels.swapaxes(0, 1) if transposed else pixels, reversed_axes))


def luma(pixels: np.ndarray) -> np.ndarray:
    """Rec. 601 luma of uint8 RGB. Grey pixels pass."""
    return pixels if pixels.ndim == 2 else np.asarray(Image.fromarray(pixels).convert("L"))


def clearest(pixels: np.ndarray) -> np.ndarray:
    """Of uint8 RGB, the channel that shows an iris best. Grey pixels pass.

    That is red, which melanin absorbs least, unless a tinted camera has clipped it or left it faint.
    """
    if pixels.ndim == 2:
        return pixels
    red, green, blue = np.moveaxis(pixels, 2, 0)
    channels = red, (grey := luma(pixels)), green, blue
    spreads = [float(channel[::4, ::4].std()) for channel in channels]
    for channel, spread in zip(channels, spreads, strict=True):
        if spread >= FAINT * max(spreads) and (channel[::4, ::4] >= 254).mean() <= CLIPPED:
            return np.ascontiguousarray(channel)
    return grey


def eight_bits(pixels: np.ndarray, depth: int | None = None) -> np.ndarray:
    """The 8 highest bits in use, of a `depth` that is by default the image's own. What lies above becomes white."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f":
        raise UnreadableError("floating-point pixels have no fixed range; save them as 8 or 16 bits")
    if pixels.min() < 0 or pixels.max() >= 1 << 16:
        raise UnreadableError("its pixels do not fit in 16 unsigned bits")
    return np.minimum(pixels >> ((depth or depth_in_use(pixels)) - 8), 255).astype(np.uint8)


def depth_in_use(pixels: np.ndarray) -> int:
    """The least of DEPTHS that holds all but the highlights of 16-bit pixels."""
    counts = np.bincount(pixels.ravel().astype(np.intp))
    brightest = int(np.searchsorted(np.cumsum(counts), (1 - HIGHLIGHTS) * pixels.size))
    # Eight bits that were spread over more still show their steps, however dark the picture is.
    step = int(np.gcd.reduce(np.flatnonzero(counts[: brightest + 1])))
    return next(bits for bits in DEPTHS if (brightest < 1 << bits and step < 2 << bits - 8) or bits == DEPTHS[-1])
