"""What may be known of a small image."""

from dataclasses import dataclass

from iristools.geometry import Geometry


@dataclass(frozen=True)
class Context:
    geometry: Geometry | None = None
    degradation: str = ""  # as iris-downscale records it; a kernel's name alone means a clean image


UNKNOWN = Context()
