"""Eyes, strips, and where the iris lies. Coordinates are zero-based pixel centres, x to the right."""

import math
from dataclasses import dataclass, replace

import numpy as np

Shape = tuple[int, int]  # rows, columns

CONTOUR_STIFFNESS = 0.03  # costs a whole contour 6% of its bulge, and keeps a half-hidden one round


@dataclass(frozen=True)
class Circle:
    """A circle, or a contour close to one.

    `shape` holds the cosine and sine coefficients of the harmonics 2, 3, … of the radius, as fractions of
    `r`. Angles run from the x axis towards the y axis.
    """

    x: float
    y: float
    r: float
    shape: tuple[float, ...] = ()

    def points(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of the boundary at `angles`, in radians."""
        cos, sin = np.cos(angles), np.sin(angles)
        radius = self.r * (1 + _powers(cos + 1j * sin, len(self.shape) // 2) @ self.shape) if self.shape else self.r
        return self.x + radius * cos, self.y + radius * sin

    def covers(self, shape: Shape) -> np.ndarray:
        """Which pixels of an image lie inside the plain circle."""
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        return (columns - self.x) ** 2 <= self.r**2 - (rows - self.y) ** 2

    def resized(self, before: Shape, after: Shape) -> "Circle":
        """The same boundary once its image has been resized. The radius follows the longer side."""
        x = (self.x + 0.5) * after[1] / before[1] - 0.5
        y = (self.y + 0.5) * after[0] / before[0] - 0.5
        return replace(self, x=x, y=y, r=self.r * max(after) / max(before))

    def moved(self, right: float, down: float) -> "Circle":
        """The same boundary, so many pixels further."""
        return replace(self, x=self.x + right, y=self.y + down)


@dataclass(frozen=True)
class Geometry:
    """The inner and the outer boundary of an iris."""

    pupil: Circle
    iris: Circle

    def resized(self, before: Shape, after: Shape) -> "Geometry":
        """The same boundaries once their image has been resized."""
        return Geometry(self.pupil.resized(before, after), self.iris.resized(before, after))

    def moved(self, right: float, down: float) -> "Geometry":
        """The same boundaries, so many pixels further."""
        return Geometry(self.pupil.moved(right, down), self.iris.moved(right, down))

    def ring(self, shape: Shape) -> np.ndarray:
        """Which pixels of an image lie between the two circles."""
        return self.iris.covers(shape) & ~self.pupil.covers(shape)


@dataclass(frozen=True)
class Eye:
    """An image whose iris has been found.

    Attributes:
        image: Grey uint8 pixels (rows, columns).
        mask: Booleans that are true on visible iris. They cover the image's area but may have another resolution,
            so that shrinking an image does not coarsen its mask.
        geometry: The two boundaries, in pixels of the image.
        native_r: The iris radius in pixels that the image's information supports, if that is less than the
            radius that it has, as after enlarging.
    """

    image: np.ndarray
    mask: np.ndarray
    geometry: Geometry
    native_r: float = math.inf

    @property
    def supported_r(self) -> float:
        """The lesser of `native_r` and the iris's radius."""
        return min(self.native_r, self.geometry.iris.r)


@dataclass(frozen=True)
class Strip:
    """An unwrapped iris.

    Attributes:
        image: Grey uint8 pixels (rows, columns). Rows run from the pupil outwards, and columns once around.
        mask: Booleans of the same shape that are true on visible iris.
        native_r: The iris radius in pixels that its information supports; infinite if that is unknown.
    """

    image: np.ndarray
    mask: np.ndarray
    native_r: float = math.inf


def harmonics(angles: np.ndarray, count: int) -> np.ndarray:
    """The basis of `Circle.shape`: cos 2θ, sin 2θ, cos 3θ, …, of shape (angles, 2 × count)."""
    return _powers(np.exp(1j * angles), count)


def _powers(turn: np.ndarray, count: int) -> np.ndarray:
    powers = np.empty((len(turn), count), complex)
    for index in range(count):
        powers[:, index] = turn * (powers[:, index - 1] if index else turn)
    return powers.view(float)


def fit_circle(x: np.ndarray, y: np.ndarray, weights: np.ndarray | float = 1.0) -> Circle:
    """The circle through weighted points, by algebraic least squares."""
    design = np.array([2 * x, 2 * y, np.ones(len(x))])
    weighted = design * weights
    normal = weighted @ design.T * (1 + 1e-13 * np.eye(3)) + 1e-13 * np.eye(3)  # so that points in a line still solve
    a, b, c = np.linalg.solve(normal, weighted @ (x**2 + y**2)).tolist()
    return Circle(a, b, math.sqrt(max(c + a * a + b * b, 0)))


def fit_contour(x: np.ndarray, y: np.ndarray, weights: np.ndarray | float = 1.0, *, count: int) -> Circle:
    """A circle with `count` harmonics through weighted points. It stays round where points are missing."""
    circle = fit_circle(x, y, weights)
    basis = harmonics(np.arctan2(y - circle.y, x - circle.x), count)
    weighted = basis.T * weights
    stiffness = CONTOUR_STIFFNESS * len(x) * np.eye(2 * count)
    bulge = np.hypot(x - circle.x, y - circle.y) / circle.r - 1
    shape = np.linalg.solve(weighted @ basis + stiffness, weighted @ bulge)
    return replace(circle, shape=tuple(shape.round(5).tolist()))
