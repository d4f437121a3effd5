"""What is in a picture: the lasting traits of a person, and the accidents of one capture.

Lengths are in iris radii, and brightness runs from 0 to 1.
"""

import cmath
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from iristools.geometry import Circle, Geometry, Shape
from iristools.synth.texture import iris_sheet


@dataclass(frozen=True)
class Person:
    sheet: np.ndarray
    pigment: float
    pupil_ratio: float
    pupil_offset: complex
    pupil_shape: tuple[float, ...]
    side: int  # +1 where the temple is on the right of the image
    half_width: float
    upper_lid: float  # above the iris's centre
    lower_lid: float
    slant: float
    crease: float  # above the upper lid
    brow: float
    skin: float
    hair_seed: int


@dataclass(frozen=True)
class Capture:
    geometry: Geometry
    roll: float  # radians
    gaze: float  # how far the iris has turned towards the temple
    upper_lid: float
    lower_lid: float
    lash_count: int
    lash_length: float
    lash_fall: float  # 0 where the lashes curl up, 1 where they hang over the eye
    mascara: float
    iris_level: float
    pupil_level: float
    sclera_level: float
    limbus_width: float
    lid_shadow: float
    glints: tuple[Circle, ...]
    exposure: float
    unevenness: float
    defocus: float  # pixels
    noise: float


@lru_cache(maxsize=64)
def draw_person(seed: int, identity: int) -> Person:
    rng = np.random.default_rng([seed, identity, 0])
    return Person(
        sheet=iris_sheet(rng),
        pigment=rng.uniform(0.34, 0.56),
        pupil_ratio=rng.uniform(0.33, 0.46),
        pupil_offset=complex(*rng.uniform(-0.045, 0.045, 2)),
        pupil_shape=tuple(rng.normal(0, [0.008, 0.008, 0.004, 0.004]).tolist()),
        side=int(rng.choice([-1, 1])),
        half_width=rng.uniform(2.05, 2.45),
        upper_lid=rng.uniform(0.68, 1.0),
        lower_lid=rng.uniform(0.85, 1.08),
        slant=rng.uniform(-0.02, 0.12),
        crease=rng.uniform(0.35, 0.75),
        brow=rng.uniform(2.6, 3.3),
        skin=rng.uniform(0.68, 0.85),
        hair_seed=int(rng.integers(2**32)),
    )


def draw_capture(
    rng: np.random.Generator, person: Person, shape: Shape, radius: float | None, *, varied: bool
) -> Capture:
    def draw(usual: tuple[float, float], wide: tuple[float, float]) -> float:
        """Varied captures keep some usual values, since few cameras are extreme in every way at once."""
        return rng.uniform(*(wide if varied and rng.random() < 0.7 else usual))

    share = draw((0.33, 0.39), (0.24, 0.44))  # drawn regardless, so that `radius` changes only the scale
    radius = share * min(shape) if radius is None else radius
    x, y = ((n - 1) / 2 + draw((-0.04, 0.04), (-0.2, 0.2)) * n for n in shape[::-1])
    ratio = draw((person.pupil_ratio - 0.07, person.pupil_ratio + 0.07), (0.18, 0.7))
    roll = draw((-0.105, 0.105), (-0.25, 0.25))
    oval = draw((0, 0), (0, 0.06)) * np.exp(2j * np.pi * rng.random())  # an eye seen off its axis
    offset = radius * (person.pupil_offset * cmath.rect(1, roll) + complex(*rng.uniform(-0.012, 0.012, 2)))
    turn = np.exp(1j * roll * np.arange(2, 4))
    bulges = np.array(person.pupil_shape).view(complex) * turn + [oval, 0]
    pupil = Circle(x + offset.real, y + offset.imag, ratio * radius, tuple(bulges.view(float).tolist()))
    iris = Circle(x, y, radius, (float(oval.real), float(oval.imag)) if oval else ())
    iris_level = person.pigment * draw((0.95, 1.05), (0.45, 1.35))
    return Capture(
        geometry=Geometry(pupil, iris),
        roll=roll,
        gaze=draw((-0.12, 0.12), (-0.55, 0.55)),
        upper_lid=person.upper_lid + draw((-0.16, 0.1), (-0.55, 0.3)),
        lower_lid=person.lower_lid + draw((-0.07, 0.07), (-0.3, 0.15)),
        lash_count=round(draw((90, 140), (40, 260))),
        lash_length=draw((0.35, 0.55), (0.25, 0.9)),
        lash_fall=draw((0.1, 0.65), (0, 1)),
        mascara=draw((0, 0.2), (0, 1)),
        iris_level=iris_level,
        pupil_level=iris_level * draw((0.1, 0.3), (0, 0.7)),
        sclera_level=iris_level + (0.9 - iris_level) * draw((0.5, 0.75), (0.12, 1)),
        limbus_width=draw((0.1, 0.16), (0.05, 0.28)),
        lid_shadow=draw((0.1, 0.3), (0, 0.65)),
        glints=_draw_glints(rng, pupil, radius, varied=varied),
        exposure=draw((0.92, 1.1), (0.55, 1.4)),
        unevenness=draw((0.03, 0.06), (0.02, 0.2)),
        defocus=draw((0.5, 1.1), (0.3, max(1.0, 0.022 * radius))),
        noise=draw((0.006, 0.012), (0.002, 0.03)),
    )


def _draw_glints(rng: np.random.Generator, pupil: Circle, radius: float, varied: bool) -> tuple[Circle, ...]:
    """Lamps evenly spaced on a ring: usually a pair near the pupil's centre."""
    count = int(rng.choice([0, 1, 1, 2, 2, 4, 6, 8])) if varied else 2
    reach = rng.choice([0.3 * pupil.r, pupil.r, 0.7 * radius]) if varied else 0.4 * pupil.r
    centre = complex(pupil.x, pupil.y) + reach * rng.uniform(0.6, 1.1) * np.exp(2j * np.pi * rng.random())
    spread = radius * (rng.uniform(0.08, 0.28) if varied else 0.12) * (count > 1)
    size = radius * (rng.uniform(0.025, 0.04 + 0.1 / max(count, 1)) if varied else rng.uniform(0.035, 0.05))
    lamps = centre + spread * np.exp(1j * (np.linspace(0, 2 * np.pi, count, endpoint=False) + rng.normal(0, 0.2)))
    return tuple(Circle(lamp.real, lamp.imag, size) for lamp in lamps.tolist())
