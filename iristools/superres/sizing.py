"""How large to make a picture."""

from iristools.alignment import RADIUS, surroundings
from iristools.errors import OptionError
from iristools.geometry import Eye, Shape
from iristools.resize import scaled_shape

REACH = 1.5  # iris radii that make the eye's region: enough to find the iris again


def target_shape(shape: Shape, size: int | None, factor: float | None) -> Shape:
    """A shape times `factor`, or with its longer side at `size`."""
    if bool(size) == bool(factor):
        raise OptionError("give either a size or a factor")
    return scaled_shape(shape, factor or (size or 0) / max(shape))


def eye_region(eye: Eye) -> tuple[Eye, Shape]:
    """The part of a small eye that is worth enlarging, and the shape that gives its iris the aligned radius."""
    if eye.geometry.iris.r >= RADIUS:
        return eye, eye.image.shape
    region = surroundings(eye, REACH)
    return region, scaled_shape(region.image.shape, RADIUS / eye.geometry.iris.r)
