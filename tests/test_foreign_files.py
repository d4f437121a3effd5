"""Images, videos, scores and networks as other programs write them."""

import io
import json
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import onnx
import pytest
import tifffile
from conftest import table, write_video
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageOps

from iristools.errors import IrisError
from iristools.files.foreign.annotations import Circles
from iristools.files.images import decode_image
from iristools.files.models import load_model
from iristools.files.video import read_frames
from iristools.superres.net import enlarge
from iristools.synth.render import synthesize

EYE = synthesize(0, 0, shape=(96, 128)).image
DEEP = EYE.astype(np.uint16) * 257


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("form", "options", "error"),
    [
        ("WEBP", {"lossless": True}, 0),
        ("WEBP", {"quality": 95}, 2),
        ("GIF", {}, 0),
        ("JPEG", {"quality": 95, "progressive": True}, 2),
        ("JPEG2000", {"no_jp2": True}, 0),
        ("TIFF", {"compression": "tiff_lzw"}, 0),
        ("TIFF", {"save_all": True, "append_images": [Image.new("L", (9, 9))]}, 0),
    ],
)
def test_image_formats(form, options, error):
    pixels = decode_image(saved(lambda file: Image.fromarray(EYE).save(file, form, **options)))
    assert np.abs(pixels - EYE.astype(int)).mean() <= error


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (~DEEP, {"photometric": "miniswhite"}),
        (~EYE, {"photometric": "miniswhite"}),
        (np.stack([DEEP] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.dstack([DEEP >> 4] * 4), {"photometric": "rgb", "compression": "zlib", "byteorder": ">"}),
        (DEEP, {"tile": (32, 32), "bigtiff": True}),
        (np.rot90(DEEP), {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_kinds_of_tiff(pixels, options):
    assert (decode_image(saved(lambda file: tifffile.imwrite(file, pixels, **options))) == EYE).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_every_exif_orientation(form, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(lambda file: Image.fromarray(EYE).convert("P").save(file, form, exif=exif))
    assert (decode_image(data) == np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("L"))).all()


@pytest.mark.parametrize(("picture", "scale"), [(EYE, 4), (EYE, 16), (EYE // 5, 257)])
def test_hot_pixels_and_glints_do_not_decide_the_depth(picture, scale):
    deep = picture.astype(np.uint16) * scale
    deep[0, 0], deep[40:48, 60:68] = 65535, 60000
    pixels = decode_image(cv2.imencode(".png", deep)[1].tobytes())
    assert (pixels == picture)[deep < 60000].all() and pixels[0, 0] == 255


def film(path, pictures, codec="ffv1", form="gray", streams=1, prepare=lambda stream: None):
    with av.open(path, "w") as container:
        added = [container.add_stream(codec, rate=25) for _ in range(streams)]
        for stream in added:
            (stream.height, stream.width), stream.pix_fmt = pictures[0].shape, form
            prepare(stream)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "gray" if picture.dtype == np.uint8 else "gray16le")
            container.mux(added[index % streams].encode(frame))
        for stream in added:
            container.mux(stream.encode())


def shown(path):
    return [frame.pixels for frame in read_frames(Path(path))]


@pytest.mark.parametrize(("name", "codec"), [("a.mov", "mpeg4"), ("a.m4v", "libx264"), ("a.webm", "libvpx-vp9")])
def test_video_containers(sh, name, codec):
    film("a.mp4" if name == "a.m4v" else name, [EYE] * 2, codec, "yuv420p")
    assert np.abs(shown("a.mp4" if name == "a.m4v" else name)[1] - EYE.astype(int)).mean() < 4


@pytest.mark.parametrize(
    ("corner", "stored"),
    [((-1, 0, 0, 1), EYE[:, ::-1]), ((1, 0, 0, -1), EYE[::-1]), ((0, 1, -1, 0), np.rot90(EYE)), ((0, 1, 1, 0), EYE.T)],
)
def test_a_display_matrix_turns_and_mirrors(sh, corner, stored):
    def matrix(a, b, c, d):
        return np.array([a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30], ">i4").tobytes()

    film("a.mov", [np.ascontiguousarray(stored)], "png")
    start, _, end = Path("a.mov").read_bytes().rpartition(matrix(1, 0, 0, 1))
    Path("a.mov").write_bytes(start + matrix(*corner) + end)
    assert (shown("a.mov")[0] == EYE).all()


def test_pixels_that_are_not_square_and_ten_bits_in_sixteen(sh):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    film("wide.mov", [cv2.resize(EYE, (96, 96), interpolation=cv2.INTER_AREA)], "png", prepare=widen)
    assert np.abs(shown("wide.mov")[0] - EYE.astype(int)).mean() < 3
    film("deep.mkv", [EYE.astype(np.uint16) * 4, EYE.astype(np.uint16) // 8 * 4], form="gray16le")
    assert (np.array(shown("deep.mkv")) == [EYE, EYE // 8]).all()


def test_each_stream_is_a_sequence(sh):
    film("two.mkv", [EYE, synthesize(1, 0, shape=(96, 128)).image] * 2, streams=2)
    sh("iris-prep two.mkv -o eyes")
    assert [row["sequence"] for row in table("eyes") if row["status"] == "ok"] == ["two.mkv/eye0"] * 2 + [
        "two.mkv/eye1"
    ] * 2


def test_a_damaged_frame_fails_alone(sh):
    with av.open("usb.avi", "w") as container:
        stream = container.add_stream("mjpeg", rate=25)
        (stream.height, stream.width), stream.pix_fmt = EYE.shape, "yuvj422p"
        for index in range(5):
            data = cv2.imencode(".jpg", EYE)[1].tobytes()
            packet = av.Packet(data[: -900 if index == 2 else None])
            packet.stream, packet.pts, packet.time_base, packet.is_keyframe = stream, index, Fraction(1, 25), True
            container.mux(packet)
    assert "4 ok, 1 failed (1 damaged frame)" in sh("iris-prep usb.avi -o eyes").stderr


def test_a_recording_that_was_cut_short_keeps_its_frames_if_asked(sh):
    write_video("cut.avi", [synthesize(0, take, shape=(96, 128)).image for take in range(20)])
    Path("cut.avi").write_bytes(Path("cut.avi").read_bytes()[:-20_000])
    assert "--skip-unreadable" in sh("iris-prep cut.avi -o eyes", 1).stderr
    message = sh("iris-prep cut.avi --skip-unreadable -o eyes; iris-normalize eyes | iris-fuse -o fused").stderr
    kept = sum(row["status"] == "ok" for row in table("eyes"))
    assert 5 < kept < 20 and f"after {kept} frames" in message and table("fused")[0]["frames"] == str(kept)


def report(sh, lines):
    Path("scores").write_text("".join(f"{line}\n" for line in lines))
    return json.loads(sh("iris-eer scores --json").stdout)


def test_usits_shifts_and_bobs_four_columns(sh):
    names = [f"S100{eye}L0{take}.png" for eye in (1, 2, 3) for take in (1, 2)]
    usit = report(
        sh, [f"{a} {b} {0.2 if a[:6] == b[:6] else 0.45} {i - 3}" for a in names for i, b in enumerate(names)]
    )
    assert (usit["eer"], usit["genuine"]) == (0, 6)
    bob = report(sh, [f"{a} {b} 0 {2.5 if a == b else 3.5 * ((a, b) == (1, 0))}" for a in range(4) for b in range(4)])
    assert (bob["rank1"], bob["genuine"]) == (0.75, 4)


def test_attacks_are_counted_apart(sh):
    rows = [row for key in range(4) for row in (f"a,a,{key},,9", f"a,b,{key},,1", f"a,b,{key},print,{4 * key}")]
    found = report(sh, ["bio_ref_subject_id,probe_subject_id,probe_key,probe_attack_type,score", *rows])
    assert [found[key] for key in ("eer", "impostor", "attacks", "iapmr")] == [0, 4, 4, 0.25]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("a a 0.2 3\na b 0.4 -1\n", "s"),
        ("a.png a.png 7 0.2\na.png b.png 7 0.1\n", "s"),
        ("1 0.9\n2 0.4\n", "s"),
        ("probe_eye,reference_eye,distance,Distance\na,a,1,2\na,b,2,1\n", "s"),
        ("a b 0.2 3\n", "--genuine s --impostor s"),
    ],
)
def test_scores_that_could_be_read_in_two_ways(sh, text, arguments):
    Path("s").write_text(text)
    assert not sh(f"iris-eer {arguments}", 1).stdout


def test_wahets_ellipses(sh):
    header = ", ".join(
        f"{side}.{part}" for side in ("inner", "outer") for part in ("x", "y", "width", "height", "angle")
    )
    Path("log").write_text(f"# Filename, {header}\neye.png, 50, 60, 40, 44, 30, 51, 61, 126, 114, 120\n")
    iris = Circles(Path("log")).find("eye.png").geometry.iris
    (x, y), axes, angle = cv2.fitEllipse(np.stack(iris.points(np.arange(99) / 15.75), 1).astype(np.float32))
    assert (x, y, *axes, angle) == pytest.approx((51, 61, 114, 126, 30), abs=0.3)


def doubling_network(path, gain=1.0, *, kind=np.float32, channels=3, even=False, weights=None):
    tensor = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    first = [helper.make_node("Identity", ["x"], ["a"])]
    if even:
        first = [
            helper.make_node("SpaceToDepth", ["x"], ["s"], blocksize=2),
            helper.make_node("DepthToSpace", ["s"], ["a"], blocksize=2),
        ]
    nodes = [*first, helper.make_node("Conv", ["a", "w"], ["c"]), helper.make_node("Resize", ["c", "", "k"], ["y"])]
    constants = {"w": (gain * np.eye(3)[..., None, None]).astype(kind)}
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("x", tensor, [1, channels, "h", "w"])],
        [helper.make_tensor_value_info("y", tensor, None)],
        [numpy_helper.from_array(constants["w"], "w"), helper.make_tensor("k", TensorProto.FLOAT, [4], [1, 1, 2, 2])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    Path(path).parent.mkdir(exist_ok=True)
    onnx.save(model, path, save_as_external_data=bool(weights), location=weights, size_threshold=0)


def doubled(path):
    return enlarge(EYE[:29, :29], (58, 58), load_model(Path(path), "onnx"))


@pytest.mark.parametrize("options", [{"kind": np.float16}, {"channels": "c"}, {"even": True}])
def test_kinds_of_network(sh, options):
    doubling_network("m.onnx", **options)
    assert (doubled("m.onnx") == EYE[:29, :29].repeat(2, 0).repeat(2, 1)).all()


def test_a_network_runs_with_its_own_weights_and_none_from_outside(sh):
    doubling_network("other/m.onnx", 0.5, weights="ab-m.data")
    doubling_network("m.onnx", weights="ab-m.data")
    assert doubled("other/m.onnx").mean() == pytest.approx(doubled("m.onnx").mean() / 2, abs=0.5)
    Path("other/out.onnx").write_bytes(Path("m.onnx").read_bytes().replace(b"ab-m.data", b"../m.data"))
    sh("cp ab-m.data m.data; ln -sf ../m.data other/ab-m.data")
    for name in ("other/out.onnx", "other/m.onnx"):
        with pytest.raises(IrisError, match="outside its folder"):
            doubled(name)
