"""Each shipped network gives its golden output and serves its purpose, and both checks notice a spoilt one.

Run as a program, this writes the golden outputs anew.
"""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest

import iristools as it
from iristools.encoding.learned import BANDS, GRID, Encoder
from iristools.files.models import SHIPPED, load_model
from iristools.geometry import Eye, Strip
from iristools.matching.codes import CodeComparator
from iristools.model import INT8, Model
from iristools.quality.local import global_quality
from iristools.quality.reference import psnr
from iristools.resize import resize, scaled_shape
from iristools.rubbersheet import resample
from iristools.segmentation.locate import proposals
from iristools.segmentation.outline import outline
from iristools.synth.render import synthesize
from iristools.walkthrough import walk_through

GOLDEN = Path(__file__).with_name("golden.json")
NETWORKS = [
    (path.stem, part)
    for path in sorted(SHIPPED.glob("*.npz"))
    for part in load_model(path, path.stem.split("-")[0]).parts
]
eye = cache(synthesize)


def model_of(name):
    return load_model(SHIPPED / f"{name}.npz", name.split("-")[0])


def graph_of(model, part):
    return onnx.load_from_string(model.arrays[part].tobytes())


def spoilt(model, part):
    """The model with the weights of each of one network's convolutions shuffled."""
    graph, rng = graph_of(model, part), np.random.default_rng(0)
    for tensor in graph.graph.initializer:
        if (weights := onnx.numpy_helper.to_array(tensor)).ndim == 4:
            tensor.raw_data = rng.permutation(weights.ravel()).tobytes()
    arrays = model.arrays | dict.fromkeys((part, part + INT8), np.frombuffer(graph.SerializeToString(), np.uint8))
    return replace(model, arrays=arrays, digest=f"spoilt {model.digest} {part}")


def in_floats(model):
    return replace(model, arrays={part: model.arrays[part] for part in model.parts}, digest=f"float {model.digest}")


def fingerprint(model, part):
    """A network's output for a fixed input, projected onto eight random directions."""
    shape = [side.dim_value or 32 for side in graph_of(model, part).graph.input[0].type.tensor_type.shape.dim[1:]]
    output = in_floats(model).run(part, np.random.RandomState(0).uniform(size=shape)).ravel()
    return (np.random.RandomState(1).normal(size=(8, output.size)) @ output / output.size**0.5).tolist()


def is_golden(name, part, model):
    golden = np.array(json.loads(GOLDEN.read_text())[f"{name} {part}"])
    return np.abs(fingerprint(model, part) - golden).max() < 1e-3 * np.abs(golden).max()


def finds(model, part):
    errors = []
    for truth in map(eye, range(3), range(3)):
        iris = truth.geometry.iris
        if part == "locator":
            found = next(iter(next(proposals(truth.image, model))), None)
            found = found and found.circle
        else:
            found = outline(truth.image, iris.moved(5, -5), model).geometry.iris
        errors.append((np.hypot(found.x - iris.x, found.y - iris.y) + abs(found.r - iris.r)) / iris.r if found else 1)
    return max(errors) < (0.2 if part == "locator" else 0.05)


def sharpens(model, part):
    truth = eye(0, 0).image[:272]
    small = resize(truth, scaled_shape(truth.shape, 1 / int(part[1:])))
    restored, plain = (it.enlarge(small, size=320, **how) for how in ({"model": model}, {"method": "bicubic"}))
    return psnr(restored, truth) > psnr(plain, truth) + 0.2


@cache
def strips_of(radius):
    """Two captures of each of 24 eyes, with irises of this radius."""
    eyes = [eye(identity, capture) for identity in range(24) for capture in (0, 1)]
    shape = scaled_shape((280, 320), radius / 100)
    return [it.normalize(Eye(resize(e.image, shape), e.mask, e.geometry.resized((280, 320), shape))) for e in eyes]


def distances(model, radius, band, encoded={}):  # noqa: B006  # a calibration does not change the bits
    every_band = replace(model, parts={name: part | {"least": (0, 0)} for name, part in model.parts.items()})
    encoder, strips = Encoder(model=every_band, wary=False), strips_of(radius)
    if (model.digest, radius) not in encoded:
        encoded[model.digest, radius] = [encoder.encode(strip) for strip in strips]
    templates = encoded[model.digest, radius]
    arrays = {name: np.concatenate([template[name] for template in templates]) for name in templates[0]}
    arrays["bands"] = np.minimum(arrays["bands"], list(BANDS).index(band) + 1)
    everyone = np.arange(len(strips))
    return CodeComparator(encoder.bands, arrays, arrays).compare(everyone, everyone).distance


def recognises(model, part):
    """Genuine pairs match, and impostors fall about where the calibration says: 0.5 ± 0.01 in their tail."""
    if part == "judge":
        planes = (
            np.stack([image / 255, mask], dtype="f4")
            for r in (8, 20, 100)
            for image, mask in [resample(strips_of(r)[0], GRID)]
        )
        small, middling, large = map(Encoder(model=model).resolution, planes)
        return small < 12 < middling < 30 < large
    distance = distances(model, min(1.3 * int(part[1:]), 100), part)
    genuine = np.diag(distance, 1)[::2]
    tail = np.nanquantile(distance[np.triu(np.arange(48)[:, None] // 2 != np.arange(48) // 2)], 0.02)
    return np.median(genuine) < {"r7": 0.475, "r13": 0.46}.get(part, 0.42) and 0.468 < tail < 0.498


@cache
def walks():
    """The strips of two poor sequences of each of eight eyes."""
    stills = [eye(identity, capture) for identity in range(8) for capture in (0, 1)]
    return [
        [*map(it.normalize, walk_through(still, 4, np.random.default_rng(n), severity=1.4))]
        for n, still in enumerate(stills)
    ]


def separation(model):
    templates = [it.encode(it.fuse(frames, model=model), method="gabor2d") for frames in walks()]
    distance = np.array([[it.compare(a, b).distance for a in templates] for b in templates])
    return distance[np.arange(16)[:, None] // 2 != np.arange(16) // 2].mean() - np.diag(distance, 1)[::2].mean()


def untrained(model):
    from iristools.training.networks.exchange import build, export

    return replace(model, arrays={"fuser": export(build(model.parts["fuser"]))}, digest="untrained")


def restores(model, part):
    return separation(model) > 1.03 * separation(untrained(model))


def stacks(model, part):
    from test_multi_frame import clip, sharpness

    eyes, motions = clip(8, noise=3)
    return (
        sharpness(it.fuse(eyes, factor=4, model=model).image, motions)
        > sharpness(it.enlarge(eyes[4], factor=4).image, motions) + 1
    )


def serves(model, part):
    purpose = {
        "segmenter": finds,
        "net": sharpens,
        "srcnn": sharpens,
        "code": recognises,
        "fuser": restores,
        "burst": stacks,
    }
    try:
        return purpose[model.task](model, part)
    except it.UnusableError:
        return False


@pytest.mark.parametrize(("name", "part"), NETWORKS)
def test_the_golden_output(name, part):
    assert is_golden(name, part, model := model_of(name)) and not is_golden(name, part, spoilt(model, part))


@pytest.mark.parametrize(("name", "part"), [network for network in NETWORKS if "-" not in network[0]])
def test_the_purpose(name, part):
    assert serves(model := model_of(name), part) and not serves(spoilt(model, part), part)


@pytest.mark.parametrize(
    ("name", "part"), [(name, part) for name, part in NETWORKS if part + INT8 in model_of(name).arrays]
)
def test_an_8_bit_twin_follows_its_network_and_cannot_saturate(name, part, monkeypatch):
    inputs, run, model = [], Model.run, model_of(name)
    monkeypatch.setattr(Model, "run", lambda self, *given: inputs.append(given) or run(self, *given))
    {"code": lambda *_: it.encode(strips_of(100)[0])}.get(name, serves)(model, part)
    planes = next(planes for used, planes in inputs if used == part)
    exact, quick = in_floats(model).run(part, planes), model.run(part, planes)
    assert 0 < (quick - exact).std() < 0.2 * exact.std()
    # Without VNNI, two products of a byte and a weight are added in 16 signed bits.
    weights = map(onnx.numpy_helper.to_array, graph_of(model, part + INT8).graph.initializer)
    assert 2 * 255 * max(np.abs(w.astype(int)).max() for w in weights if w.dtype == np.int8) < 1 << 15


@pytest.mark.parametrize("band", BANDS)
@pytest.mark.parametrize(("gain", "offset"), [(100, 0), (0.01, 0), (1, 0.03), (1, -0.03)])
def test_a_wrong_calibration_is_noticed(band, gain, offset):
    model = load_model(None, "code")
    part = model.parts[band]
    line = part["calibration"]
    wrong = part | {
        "calibration": line | {"gain": gain * line["gain"], "offset": line["offset"] + offset / line["gain"]}
    }
    assert not recognises(replace(model, parts=model.parts | {band: wrong}), band)


def test_the_mixture_prefers_iris_to_noise_and_a_spoilt_one_does_not():
    def prefers(model):
        clean = strips_of(100)[0]
        noisy = replace(clean, image=clean.image + np.random.default_rng(0).integers(40, size=(64, 512), dtype="u1"))
        return global_quality(clean, model) > max(0.12, 3 * global_quality(noisy, model))

    model = load_model(None, "gmm")
    assert prefers(model) and not prefers(replace(model, arrays=model.arrays | {"means": 1.5 * model.arrays["means"]}))
    with pytest.raises(it.IrisError, match="lacks means"):
        global_quality(Strip(*np.ones((2, 8, 8), np.uint8)), replace(model, arrays={}))


if __name__ == "__main__":
    lines = [f'"{name} {part}": {np.round(fingerprint(model_of(name), part), 6).tolist()}' for name, part in NETWORKS]
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
