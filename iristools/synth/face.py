"""Everything around the iris: lids, sclera, skin and hair.

The face has coordinates of its own, in iris radii from the iris's centre: u towards the temple, v downwards.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from iristools.geometry import Shape
from iristools.synth.scene import Capture, Person
from iristools.synth.texture import bump, ramp, skin_grain

SHADING_RADIUS = 45  # pixels: shading is smooth, so larger eyes are shaded at this size and enlarged


@dataclass(frozen=True)
class Face:
    person: Person
    capture: Capture
    shape: Shape
    closed: bool

    @property
    def to_pixels(self) -> np.ndarray:
        """The 2×3 affine map from (u, v) to (x, y)."""
        iris, side, roll = self.capture.geometry.iris, self.person.side, self.capture.roll
        cos, sin = iris.r * np.cos(roll), iris.r * np.sin(roll)
        return np.array([[side * cos, -sin, iris.x], [side * sin, cos, iris.y]])

    def lids(self, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The v of the upper and of the lower lid; `along` is -1 at the inner corner and 1 at the outer."""
        along = np.clip(along, -1.6, 1.6)
        corners = 0.25 - self.person.slant * self.person.half_width * along
        arch = 1 - along * along
        arch = np.maximum(arch, 0.4 * arch)  # the lids cross at the corners, and flatten beyond them
        pinch = 1 - 0.45 * bump(along + 1, 0.35)  # the inner corner is drawn out around the caruncle
        lower = corners + (self.capture.lower_lid - 0.25) * arch * pinch * (0.6 if self.closed else 1)
        upper = corners - (self.capture.upper_lid + 0.25) * arch * pinch * (1 - 0.12 * along)
        return (lower if self.closed else upper), lower

    def paint(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The skin, the sclera, how much of each pixel the lids leave open, and the light on the eyeball."""
        person, capture, radius = self.person, self.capture, self.capture.geometry.iris.r
        u, v = self._grid(max(1, radius / SHADING_RADIUS))
        along = (u + capture.gaze) / person.half_width
        upper, lower = self.lids(along)
        above, below = upper - v, v - lower
        outside = np.maximum(above, below)
        beside_eye = ramp(1.05 - np.abs(along), 0.5)
        grain = self._grain(u, v)

        fold = v - 0.2 + (0.2 + person.upper_lid + person.crease) * (1 - 0.62 * along * along) + 0.012 * grain
        shade = 0.2 * bump(fold, 0.05) + 0.14 * bump(fold - 0.12, 0.25)
        shade *= ramp(1.05 - np.abs(along), 0.7) * (0.4 if self.closed else 1)
        shade += (0.25 + 0.5 * capture.mascara) * bump(above - 0.06, 0.11 + 0.05 * capture.mascara) * beside_eye
        rim = (0.07 + 0.35 * capture.mascara) * bump(below - 0.2, 0.07) - 0.1 * bump(below - 0.07, 0.06)
        shade += (rim + 0.06 * bump(below - 0.65 + 0.03 * grain, 0.14)) * beside_eye
        shade += 0.17 * bump(along + 0.25, 1.25) * bump(v + 0.2, 1.7) - 0.05  # the socket
        shade += 0.22 * bump(v - self._brow(along), 0.42) * ramp(1.3 - np.abs(along - 0.1), 0.6)
        shade += 0.16 * bump(along + 1.4 + 0.06 * v, 0.4) * bump(v - 0.8, 3.5)  # the side of the nose
        shade += 0.3 * ramp(along - 2.6, 3) - 0.08 * bump(along, 1.2) * bump(v - 3.5, 2)  # temple and cheek
        skin = person.skin * np.maximum(1 - shade, 0.08)

        caruncle = ramp(-0.8 - along + 0.012 * grain, 0.08)
        sclera = capture.sclera_level * (1.06 - 0.24 * along * along + 0.008 * grain)
        sclera += caruncle * (person.skin * (0.72 + 0.06 * grain) - sclera) - 0.06 * bump(along + 0.78, 0.035)
        light = (1 - capture.lid_shadow * bump(above, 0.3)) * (1 - 0.28 * bump(outside, 0.05))

        skin, sclera, outside, light = map(self._enlarged, (skin, sclera, outside, light))
        grain = self._grain(*self._grid(1)) if radius > SHADING_RADIUS else grain
        skin *= 1 + 0.028 * grain + 0.2 * ramp(grain - 2.1, 1.2)  # the highest pores catch the lamp
        opening = np.zeros_like(skin) if self.closed else ramp(-outside, max(0.035, 1.5 / radius))
        return skin, sclera, opening, light

    def hair(self, rng: np.random.Generator) -> np.ndarray:
        """How much of each pixel the lashes and the brow hide."""
        capture, own = self.capture, np.random.default_rng(self.person.hair_seed)
        width = 0.013 * (1 + capture.mascara)

        along = rng.uniform(-0.75, 1, capture.lash_count)
        fall = (1.0 if self.closed else capture.lash_fall) + rng.normal(0, 0.16, along.size)
        length = capture.lash_length * rng.uniform(0.5, 1.1, along.size) * (1 + 0.3 * along)
        clumps = 0.25 * np.sin(along * rng.uniform(25, 45)) + rng.normal(0, 0.14, along.size)
        sweep = 0.9 * along + 0.2 + clumps
        roots = self.lids(along)[0] - rng.uniform(0.04, 0.17, along.size)
        start, end = 0.1 * sweep + 1j * (0.35 + 0.8 * fall), 1.2 * sweep + 1j * (1.7 * fall - 0.7)
        upper = self._strands(along, roots, length * start, length * end, width)

        along = rng.uniform(-0.6, 1, capture.lash_count // 3)
        length = capture.lash_length * rng.uniform(0.3, 0.8, along.size)
        sweep = 0.9 * along + rng.normal(0, 0.3, along.size)
        roots = self.lids(along)[1] + rng.uniform(0.13, 0.24, along.size)
        lower = self._strands(along, roots, length * 0.9j, length * (sweep + 0.7j), 0.6 * width)

        along = own.triangular(-1.3, -0.5, 1.5, own.integers(300, 800))
        roots = self._brow(along) + 0.1 + own.normal(0, 0.25, along.size) * (1 - 0.3 * along)
        heading = 0.5 * np.exp(1j * (own.normal(0, 0.25, along.size) - 1.3 * bump(along + 1.3, 0.9)))
        brow = self._strands(along, roots, heading, heading + 0.15j, 0.011)
        return cv2.max(cv2.max(upper, lower), brow).astype(np.float32) / 255

    def _grid(self, step: float) -> tuple[np.ndarray, np.ndarray]:
        """The u and v of points about `step` pixels apart, placed where `_enlarged` expects them."""
        counts = [(size, max(2, round(size / step))) for size in self.shape]
        y, x = ((np.arange(n, dtype=np.float32) + 0.5) * (size / n) - 0.5 for size, n in counts)
        to_face = cv2.invertAffineTransform(self.to_pixels).tolist()
        u, v = (a * x + (b * y[:, None] + c) for a, b, c in to_face)
        return u, v

    def _enlarged(self, field: np.ndarray) -> np.ndarray:
        return cv2.resize(field, self.shape[::-1], interpolation=cv2.INTER_LINEAR)

    def _brow(self, along: np.ndarray) -> np.ndarray:
        return 0.45 * (along - 0.2) ** 2 - self.person.brow

    def _grain(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The skin's texture, smoothed where pixels are coarser than it."""
        density = min(70.0, self.capture.geometry.iris.r)  # texels in an iris radius
        tile = cv2.resize(skin_grain(), None, fx=density / 70, fy=density / 70, interpolation=cv2.INTER_AREA)
        left, top = divmod(self.person.hair_seed % 4096, 64)
        columns, rows = density * (u + left / 8), density * (v + top / 8)
        return cv2.remap(tile, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def _strands(
        self, along: np.ndarray, v: np.ndarray, start: np.ndarray, end: np.ndarray, width: float
    ) -> np.ndarray:
        """Tapering hairs as uint8 cover. Each heads for `start` and curls to `end`: u + iv from its root."""
        t = np.linspace(0, 1, 7)[:, None]
        roots = along * self.person.half_width - self.capture.gaze + 1j * v
        curves = (roots + t * (1 - t) * start + t * t * end).T
        points = np.stack([curves.real, curves.imag, np.ones(curves.shape)], axis=2) @ self.to_pixels.T
        in_view = ((points > 0) & (points < self.shape[::-1])).all(axis=2).any(axis=1)
        sixteenths = np.rint(16 * points[in_view]).astype(np.int32)
        cover = np.zeros(self.shape, np.uint8)
        for first, taper in ((4, 0.35), (2, 0.7), (0, 1.0)):
            pixels = taper * width * self.capture.geometry.iris.r
            ink = 255 * min(pixels / 1.4, 1) ** 0.7  # a hair thinner than a pixel is drawn fainter instead
            part = list(sixteenths[:, first : first + 3])
            cv2.polylines(cover, part, False, ink, max(1, int(pixels)), cv2.LINE_AA, shift=4)
        return cover
