"""Put the iris in its face, and photograph it."""

import cv2
import numpy as np

from iristools.geometry import Circle, Eye, Shape
from iristools.synth.face import Face
from iristools.synth.scene import Capture, Person, draw_capture, draw_person
from iristools.synth.texture import SHEET, noise, ramp

SLIP = 0.012  # radians: real tissue follows the rubber sheet only roughly


def synthesize(
    identity: int,
    capture: int,
    *,
    seed: int = 0,
    shape: Shape = (280, 320),
    radius: float | None = None,
    varied: bool = False,
    closed: bool = False,
) -> Eye:
    """An artificial near-infrared eye, with its true geometry and mask. Equal arguments give equal pixels.

    `seed` and `identity` fix the iris and the face; `capture` varies the pupil, pose, lids and light. None
    may be negative. `radius` is the iris's, in pixels, by default about 0.36 of the shorter side. `varied`
    draws from a far wider range of cameras, for training; `closed` shuts the eye and empties the mask.
    """
    if min(identity, capture, seed) < 0:
        raise ValueError("identity, capture and seed must not be negative")
    if min(shape) < 8 or not (radius is None or 1 <= radius < np.inf):
        raise ValueError("the image must be at least 8×8 pixels, and the radius at least 1")
    person = draw_person(seed, identity)
    rng = np.random.default_rng([seed, identity, 1, capture])
    scene = draw_capture(rng, person, shape, radius, varied=varied)
    face = Face(person, scene, shape, closed)

    hair = face.hair(rng)
    skin, eyeball, opening, light = face.paint()
    ring = _paint_iris(eyeball, rng, person, scene)
    image = skin + opening * (eyeball * light - skin)
    glare = _glare(scene.glints, shape) * opening
    image = (image + glare) * (1 - (0.75 + 0.2 * scene.mascara) * hair)
    mask = ring & (opening > 0.5) & (hair < 0.35) & (glare < 0.08)
    return Eye(_photograph(image, rng, scene), mask, scene.geometry)


def _window(circle: Circle, reach: float, shape: Shape) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
    """The part of an image within `reach` of a circle's centre, never empty, and its pixels' x and y."""
    rows, columns = (
        slice(min(max(int(centre - reach), 0), size - 1), min(max(int(centre + reach) + 2, 1), size))
        for centre, size in zip((circle.y, circle.x), shape, strict=True)
    )
    x, y = np.meshgrid(*(np.arange(s.start, s.stop, dtype=np.float32) for s in (columns, rows)))
    return (rows, columns), x, y


def _beyond(contour: Circle, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How many pixels outside a contour each point lies."""
    edge_x, edge_y = contour.points(np.deg2rad(np.arange(361) + 0.5))
    radii = np.hypot(edge_x - contour.x, edge_y - contour.y).astype(np.float32)
    distance, degrees = cv2.cartToPolar(x - contour.x, y - contour.y, angleInDegrees=True)
    return distance - radii.take(degrees.astype(np.intp))


def _paint_iris(eyeball: np.ndarray, rng: np.random.Generator, person: Person, scene: Capture) -> np.ndarray:
    """Paint the iris and the pupil over the sclera, and return which pixels lie between their edges."""
    pupil, iris = scene.geometry.pupil, scene.geometry.iris
    window, x, y = _window(iris, 1.22 * iris.r + 1, eyeball.shape)
    past_pupil, past_limbus = _beyond(pupil, x, y), _beyond(iris, x, y)
    depth = np.clip(past_pupil / np.maximum(past_pupil - past_limbus, 1e-3), 0, 1)
    angle = cv2.phase(x - pupil.x - depth * (iris.x - pupil.x), y - pupil.y - depth * (iris.y - pupil.y))
    angle += SLIP * noise(rng, (5, 5), x.shape) - scene.roll
    warped = depth + depth * (1 - depth) * 0.1 * noise(rng, (4, 4), x.shape)

    # Averaging the sheet down to the image's resolution keeps small irises free of aliasing.
    rows, columns = (max(2, round(n * min(1, iris.r / 130))) for n in SHEET)
    sheet = cv2.resize(person.sheet, (columns, rows), interpolation=cv2.INTER_AREA)
    column, row = angle * (columns / (2 * np.pi)) - 0.5, np.clip(warped * rows - 0.5, 0, rows - 1)
    texture = cv2.remap(sheet, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    haze = 0.03 * noise(rng, (12, 12), x.shape)  # the room, mirrored faintly in the cornea
    tissue = scene.iris_level * (1.05 + texture + haze - 0.14 * depth * depth * depth)

    tissue += ramp(-past_pupil, max(1.5, 0.015 * iris.r)) * (scene.pupil_level - tissue)
    eyeball[window] += ramp(-past_limbus, max(1.5, scene.limbus_width * iris.r)) * (tissue - eyeball[window])
    ring = np.zeros(eyeball.shape, bool)
    ring[window] = (past_pupil > 0) & (past_limbus < 0)
    return ring


def _glare(glints: tuple[Circle, ...], shape: Shape) -> np.ndarray:
    """The lamps' reflections: each a core bright enough to saturate, in a faint halo."""
    glare = np.zeros(shape, np.float32)
    for glint in glints:
        window, x, y = _window(glint, 3 * glint.r + 1, shape)
        inside = glint.r - np.hypot(x - glint.x, y - glint.y)
        glare[window] += 1.6 * ramp(inside - 0.1 * glint.r, max(1.5, 0.6 * glint.r))
        glare[window] += 0.12 * ramp(inside, 4 * glint.r)
    return glare


def _photograph(image: np.ndarray, rng: np.random.Generator, scene: Capture) -> np.ndarray:
    """Uneven light, defocus, and a sensor whose noise grows with the signal."""
    image = image * scene.exposure * (1 + scene.unevenness * noise(rng, (2, 3), image.shape))
    image = cv2.GaussianBlur(image, (0, 0), scene.defocus)
    image += scene.noise * (0.5 + 0.7 * image) * rng.standard_normal(image.shape, dtype=np.float32)
    return np.clip(255 * image + 0.5, 0, 255).astype(np.uint8)
