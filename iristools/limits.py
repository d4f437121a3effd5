"""Sizes far above real use, beyond which input is refused before memory is spent on it."""

from iristools.errors import IrisError

PIXELS = 8192 * 8192  # in one image, read or made
FRAMES = 1_000_000  # in one video
FILE_BYTES = 512 << 20  # in one image file, stream member or compressed array


def check_pixels(shape: tuple[int, ...]) -> None:
    if shape[0] * shape[1] > PIXELS:
        raise IrisError(f"{shape[1]}×{shape[0]} pixels is over the limit of {PIXELS:,}")
