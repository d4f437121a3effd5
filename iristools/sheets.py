"""Drawing eyes and strips with their circles and masks, and laying them out as a contact sheet."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from iristools.geometry import Geometry
from iristools.limits import check_pixels
from iristools.resize import resize, resize_mask, scaled_shape, to_uint8

HIDDEN, PUPIL, IRIS, AGREE = (235, 60, 50), (255, 200, 0), (0, 200, 255), (20, 130, 90)
PAPER, INK, ALARM = (24, 24, 24), (225, 225, 225), (255, 120, 110)
GAP, CAPTION = 6, 28  # pixels

Tile = tuple[np.ndarray | None, str, bool]  # RGB pixels, a caption, and whether the sample is usable


def draw(image: np.ndarray, mask: np.ndarray | None, geometry: Geometry | None, size: int) -> np.ndarray:
    """RGB, `size` pixels on the longer side. Masked iris is tinted; small images show their pixels."""
    shape = scaled_shape(image.shape, size / max(image.shape))
    grey = (
        resize(image, shape)
        if size < 2 * max(image.shape)
        else cv2.resize(image, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    )
    picture = np.stack([grey] * 3, axis=2)
    geometry = geometry and geometry.resized(image.shape, shape)
    if mask is not None:
        hidden = ~resize_mask(mask, shape) & (geometry.ring(shape) if geometry else True)
        picture[hidden] = 0.6 * picture[hidden] + 0.4 * np.array(HIDDEN)
    for circle, colour in zip((geometry.pupil, geometry.iris) if geometry else (), (PUPIL, IRIS), strict=False):
        points = np.stack(circle.points(np.linspace(0, 2 * np.pi, 90)), axis=1)
        cv2.polylines(picture, [(16 * points).round().astype(np.int32)], True, colour, 1, cv2.LINE_AA, 4)
    return picture


def with_quality(picture: np.ndarray, quality: np.ndarray) -> np.ndarray:
    """A drawn strip with its local quality below it, from violet for 0 to yellow for 1."""
    levels = to_uint8(255 * cv2.resize(quality, picture.shape[1::-1]))
    return np.concatenate([picture, cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1]])


def with_disagreement(strips: Sequence[np.ndarray], differing: np.ndarray) -> np.ndarray:
    """Drawn strips above one another, and below them where their codes differ.

    Green is no differing bit, and red half of them or more, as for different eyes.
    """
    seen = np.isfinite(differing).astype(np.float32)
    share = cv2.blur(np.nan_to_num(differing).astype(np.float32), (5, 1)) / (cv2.blur(seen, (5, 1)) + 1e-6)
    colours = np.stack([np.interp(share, (0, 0.25, 0.5), ends) for ends in zip(AGREE, PUPIL, HIDDEN, strict=True)], 2)
    cells = np.where(seen[..., None] > 0, colours, PAPER).astype(np.uint8)
    below = cv2.resize(cells, strips[0].shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return np.concatenate([np.pad(part, ((0, 2), (0, 0), (0, 0))) for part in (*strips, below)])


def contact_sheet(samples: Sequence[Sequence[Tile]], columns: int) -> Image.Image:
    """Each sample has a tile for each set, side by side, and `columns` samples make a row."""
    shapes = np.array([[(40, 160) if t[0] is None else t[0].shape[:2] for t in tiles] for tiles in samples])
    height, lefts = (
        shapes[..., 0].max() + CAPTION + GAP,
        np.cumsum(np.r_[0, shapes[..., 1].max(axis=0) + GAP]),
    )
    size = int(lefts[-1] * min(columns, len(samples)) + GAP), int(height * -(-len(samples) // columns) + GAP)
    check_pixels(size[::-1])
    sheet = Image.new("RGB", size, PAPER)
    for index, tiles in enumerate(samples):
        for (pixels, caption, usable), left, right in zip(tiles, lefts, lefts[1:], strict=False):
            cell = Image.new("RGB", (int(right - left - GAP), int(height - GAP)), PAPER)
            if pixels is not None:
                cell.paste(Image.fromarray(pixels), (0, CAPTION))
            ImageDraw.Draw(cell).text((1, 1), caption, INK if usable else ALARM, spacing=2, font_size=11)
            sheet.paste(cell, (int(index % columns * lefts[-1] + left + GAP), int(index // columns * height + GAP)))
    return sheet
