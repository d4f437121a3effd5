"""The steps from an image to a template. Each gives the numbers that its command gives."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Protocol, TypeVar, cast, overload

import numpy as np

from iristools.api.methods import ModelSource, encoder_like, make_encoder, make_enlarger, make_fusion, model_from
from iristools.encoding.code import Identity
from iristools.errors import IrisError, OptionError, UnreadableError
from iristools.files.images import decode_colour, decode_image, read_file
from iristools.files.pixels import clearest
from iristools.fusion.superres import MultiFrame
from iristools.geometry import Eye, Strip
from iristools.matching.template import Template
from iristools.registry import FUSIONS, Setting
from iristools.rubbersheet import normalize
from iristools.segmentation import segment as segmentation
from iristools.superres.context import Context
from iristools.superres.sizing import eye_region, target_shape

Frame = TypeVar("Frame", Strip, Eye)


class Encoded(Protocol):
    """A Template or a Gallery."""

    @property
    def encoder(self) -> Identity: ...


def read_image(path: str | PathLike[str], *, luma: bool = False) -> np.ndarray:
    """Read an image file of any format that the commands read.

    Args:
        path: The file. Of a colour image, the channel that shows an iris best is taken, as by `iris-prep`.
        luma: Take Rec. 601 luma instead, as plain conversions and reference metrics do.

    Returns:
        Upright grey uint8 pixels (rows, columns).

    Raises:
        IrisError: If the file is missing, damaged or too large.
    """
    try:
        data = read_file(Path(path))
        return decode_image(data) if luma else clearest(decode_colour(data))
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from None


def segment(image: np.ndarray, *, model: ModelSource = None) -> Eye:
    """Find the clearest iris in an image, and mask its lids, lashes and glints, as `iris-prep` does.

    Args:
        image: Grey uint8 pixels (rows, columns).
        model: A `segmenter` from iris-train, or its file, in place of the shipped one.

    Raises:
        UnusableError: If there is no open eye. Its message is the reason.
    """
    return segmentation.segment(_checked(image), model_from(model, "segmenter")).eye


@overload
def enlarge(
    picture: Eye,
    *,
    factor: float | None = ...,
    size: int | None = ...,
    method: str | None = ...,
    model: ModelSource = ...,
) -> Eye: ...
@overload
def enlarge(
    picture: np.ndarray,
    *,
    factor: float | None = ...,
    size: int | None = ...,
    method: str | None = ...,
    model: ModelSource = ...,
) -> np.ndarray: ...
def enlarge(
    picture: Eye | np.ndarray,
    *,
    factor: float | None = None,
    size: int | None = None,
    method: str | None = None,
    model: ModelSource = None,
    **options: Setting,
) -> Eye | np.ndarray:
    """Enlarge an eye or a plain image by super-resolution, as `iris-sr` does.

    Args:
        picture: An eye, or grey uint8 pixels (rows, columns).
        factor: How many times to enlarge each side.
        size: The longer side to reach, in pixels. With neither this nor `factor`, an eye is cut to its
            surroundings and enlarged until its iris has radius 106.
        method: "net" (the default), "srcnn", "sae", "pca", "bicubic", "bilinear", or another package's.
        model: A model from iris-train, or its file, or an ONNX file, in place of the shipped one.
        **options: Those of another package's method.

    Returns:
        What it was given, larger, or unchanged if it is large enough. An eye keeps its `native_r`.
    """
    enlarger = make_enlarger(method, model, options)
    if not isinstance(picture, Eye):
        shape = target_shape(_checked(picture).shape, size, factor)
        return enlarger(picture, shape, Context()) if max(shape) > max(picture.shape) else picture
    eye, shape = (picture, target_shape(picture.image.shape, size, factor)) if size or factor else eye_region(picture)
    if max(shape) <= max(eye.image.shape):
        return eye
    image = enlarger(eye.image, shape, Context(eye.geometry))
    return replace(eye, image=image, geometry=eye.geometry.resized(eye.image.shape, shape), native_r=eye.supported_r)


def fuse(frames: Iterable[Frame], *, method: str | None = None, model: ModelSource = None, **options: Setting) -> Frame:
    """Fuse the frames of one eye, as `iris-fuse` does. Any number are fused in bounded memory.

    Args:
        frames: Strips of one shape, or eyes, in the order of time.
        method: For strips, "robust" (the default), or "lq", "gq" or "mean" of Othman et al. (2013). For eyes,
            "superres". Or another package's.
        model: A model from iris-train, or its file, in place of the shipped one.
        **options: For the paper's methods, `enlarge` (twofold, by default) and `register`. For "superres",
            `factor` or `size`, as in `enlarge`.

    Returns:
        One strip, or one enlarged eye in the pose of the best frame.
    """
    first = list(islice(rest := iter(frames), 2))
    if not first:
        raise IrisError("there are no frames to fuse")
    kind = "eyes" if isinstance(first[0], Eye) else "strips"
    fusion = make_fusion(method or FUSIONS[kind], model, options)
    if fusion.takes != kind:
        raise IrisError(f"this method fuses {fusion.takes}, not {kind}")
    if isinstance(fusion, MultiFrame) and isinstance(first[0], Eye) and not first[1:]:
        return cast(Frame, enlarge(first[0], factor=fusion.factor, size=fusion.size))
    return fusion.fuse(chain(first, rest))


def encode(
    iris: Strip | Eye,
    *,
    method: str | None = None,
    model: ModelSource = None,
    like: Encoded | None = None,
    **options: Setting,
) -> Template:
    """Make a template, as `iris-encode` does.

    Args:
        iris: A strip, or an eye, which is unwrapped first unless the method is "sift".
        method: "learned" (the default), "loggabor", "gabor2d", "sift", or another package's.
        model: A model from iris-train, or its file, in place of the shipped one.
        like: A Template or a Gallery whose encoder to use, so that the result can be compared with it.
        **options: For the Gabor codes, `shape` (rows, columns); for "loggabor", `wavelength` in degrees.

    Raises:
        UnusableError: If no iris is visible, or it is too small.
    """
    if like is not None and (method or options):
        raise OptionError("`like` settles the method and its options")
    encoder = encoder_like(like.encoder, model, "like") if like is not None else make_encoder(method, model, options)
    if isinstance(iris, Eye) and encoder.takes == "strips":
        iris = normalize(iris)
    if not isinstance(iris, Strip if encoder.takes == "strips" else Eye):
        raise IrisError(f"this method encodes {encoder.takes}, not a {type(iris).__name__}")
    return Template(encoder.identity, encoder.encode(iris, iris.native_r))


def _checked(image: np.ndarray) -> np.ndarray:
    if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim == 2 and image.size):
        raise IrisError("an image must be a grey uint8 array (rows, columns), as read_image gives it")
    return np.ascontiguousarray(image)
