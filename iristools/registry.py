"""Every method of every stage, with its options and its model. Commands, help, completions and the API read this.

Methods are named by text, so that listing them imports nothing. Another package adds one by an entry point in the
group `iristools.superres`, `iristools.fusion` or `iristools.encoding` that refers to a `Method`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from iristools.errors import IrisError, OptionError

Setting = bool | int | float | str | tuple[int, int]
Settings = Mapping[str, Setting]  # the options that were given, by name
NO_SETTINGS: Settings = {}


@dataclass(frozen=True)
class Option:
    """A keyword argument of a method, and the flag of that name."""

    name: str
    kind: type  # bool, int, float, str, or tuple for ROWSxCOLUMNS
    help: str
    default: str = ""  # as help shows it; the method's own signature holds the value
    limits: tuple[float, float] | None = None  # of a number
    metavar: str | None = None


@dataclass(frozen=True)
class Method:
    """One way to do a stage. docs/architecture.md says what `target` must be for each."""

    target: str  # "module:name"
    model: str | None = None  # the task of the model that it takes as `model`
    options: tuple[Option, ...] = ()
    comparator: "Method | None" = None  # of an encoder's templates

    def load(self) -> Any:
        return resolve_name(self.target)

    def check(self, name: str, settings: Settings) -> None:
        """Refuse a setting that the method, which is called `name`, would ignore."""
        for setting in settings.keys() - {option.name for option in self.options}:
            flag = f"--{'no-' * (settings[setting] is False)}{setting.replace('_', '-')}"
            raise OptionError(f"{flag} does not apply to {name}")


@dataclass(frozen=True)
class Stage:
    group: str  # of entry points
    builtin: dict[str, Method]  # the first is the default

    @property
    def default(self) -> str:
        return next(iter(self.builtin))

    @cached_property
    def methods(self) -> dict[str, Method]:
        """Ours, and those of other packages. Looking for these takes as long as the rest of `--help`."""
        import logging
        from importlib.metadata import entry_points

        found = dict(self.builtin)
        for entry in sorted(entry_points(group=self.group), key=lambda entry: entry.name):
            try:
                if not isinstance(method := entry.load(), Method):
                    raise TypeError("it is no iristools.registry.Method")
                found.setdefault(entry.name, method)
            except Exception as error:  # another package's import may raise anything, and must not stop our methods
                logging.getLogger("iristools").warning("cannot load the method %s: %s", entry.value, error)
        return found

    def __getitem__(self, name: str) -> Method:
        if method := self.builtin.get(name) or self.methods.get(name):
            return method
        raise IrisError(f"the method {name} is unknown; install its package, or upgrade iristools")


MAX_ROTATION = 24.0  # degrees each way: tilted heads reach about 20
ROTATION = Option("max_rotation", float, "How far to turn a probe, each way.", f"{MAX_ROTATION:g}", (0, 180), "DEGREES")
RAW = Option("raw", bool, "Give the plain fractional Hamming distance.")
HAMMING = Method("iristools.matching.codes:CodeComparator.for_encoder", options=(ROTATION, RAW))
KEYPOINTS = Method("iristools.matching.keypoints:KeypointComparator.for_encoder")
CUSTOM = Method("iristools.matching.vectors:custom_comparator", options=HAMMING.options)

GRID = Option(
    "shape", tuple, "The grid of the code, or of the network's input.", "20x240; 8x256; the network's, or 64x512"
)
WAVELENGTH = Option("wavelength", float, "That of the filter.", "27", (1, 180), "DEGREES")
ENCODING = Stage(
    "iristools.encoding",
    {
        "learned": Method("iristools.encoding.learned:Encoder", "code", comparator=HAMMING),
        "loggabor": Method("iristools.encoding.loggabor:Encoder", options=(GRID, WAVELENGTH), comparator=HAMMING),
        "gabor2d": Method("iristools.encoding.gabor2d:Encoder", options=(GRID,), comparator=HAMMING),
        "sift": Method("iristools.encoding.sift:Encoder", comparator=KEYPOINTS),
        "custom": Method("iristools.encoding.custom:Encoder", "onnx", (GRID,), comparator=CUSTOM),
    },
)

AVERAGING = (
    Option("enlarge", bool, "Enlarge twofold first.", "enlarge"),
    Option("register", bool, "Turn the frames by phase correlation."),
)
SIZING = (
    Option("size", int, "Enlarge the longer side to N pixels.", limits=(1, 8192), metavar="N"),
    Option("factor", float, "Enlarge each side F times.", limits=(1, 8192), metavar="F"),
)
FUSION = Stage(
    "iristools.fusion",
    {
        "robust": Method("iristools.fusion.robust:Robust", "fuser"),
        "superres": Method("iristools.fusion.superres:MultiFrame", "burst", SIZING),
        "lq": Method("iristools.fusion.paper:LocalQuality", "gmm", AVERAGING),
        "gq": Method("iristools.fusion.paper:GlobalQuality", "gmm", AVERAGING),
        "mean": Method("iristools.fusion.paper:Mean", options=AVERAGING),
    },
)

FUSIONS = {"strips": "robust", "eyes": "superres"}  # the default for each kind of frame

SUPERRES = Stage(
    "iristools.superres",
    {
        "net": Method("iristools.superres.net:enlarge", "net"),
        "srcnn": Method("iristools.superres.srcnn:enlarge", "srcnn"),
        "sae": Method("iristools.superres.sae:enlarge", "sae"),
        "pca": Method("iristools.superres.pca:enlarge", "pca"),
        "bicubic": Method("iristools.superres.interpolation:bicubic"),
        "bilinear": Method("iristools.superres.interpolation:bilinear"),
    },
)

# For each task of iris-train, a `training.task.TrainingTask`, or a function that fits its arrays in one go.
TRAINING = Stage(
    "iristools.training",
    {
        "segmenter": Method("iristools.training.segmenter:SegmenterTask"),
        "net": Method("iristools.training.net:NetTask"),
        "srcnn": Method("iristools.training.srcnn:SrcnnTask"),
        "sae": Method("iristools.training.sae:AutoEncoderTask"),
        "pca": Method("iristools.training.pca:fit"),
        "gmm": Method("iristools.training.gmm:fit"),
        "fuser": Method("iristools.training.fuser:FuserTask"),
        "burst": Method("iristools.training.burst:BurstTask"),
        "code": Method("iristools.training.code:CodeTask"),
    },
)
