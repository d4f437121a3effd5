"""Seeded property tests: what we write reads back, and damage gives either an error or the same data."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from iristools.errors import IrisError
from iristools.files.archive import Archive, write_archive
from iristools.files.foreign.annotations import Circles
from iristools.files.header import Header
from iristools.files.images import decode_image, encode_png
from iristools.files.samples.sample import new_sample
from iristools.files.samples.stream import read_stream, stream_writer
from iristools.files.scores.reading import ScoreReader
from iristools.files.tables import NUMBER, guard, read_table, write_table

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("=+-@',;\"\n\r 0"), max_size=8)
PIXELS = np.arange(48, dtype=np.uint8).reshape(6, 8)
many = settings(max_examples=300)


def damaged(whole):
    """Some bytes changed, and perhaps the end cut off."""
    places = [i for i in range(len(whole)) if any(whole[max(i - 4, 0) : i + 1])]

    def apply(changes, length):
        data = bytearray(whole)
        for place, value in changes:
            data[place] = value
        return bytes(data[:length])

    changes = st.lists(st.tuples(st.sampled_from(places), st.integers(0, 255)), max_size=2)
    return st.builds(apply, changes, st.none() | st.integers(0, len(whole)))


def in_file(data, read):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return read(Path(file.name))


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def stream(file):
    with stream_writer(file, Header("images")) as add:
        for name in ("a", "é" * 120):
            add(new_sample(name, PIXELS).packed(compress=False))


STREAM = written(stream)
ARCHIVE = written(lambda file: write_archive(file, Header("model"), {"pixels": PIXELS}))


@many
@given(st.lists(st.tuples(TEXT, TEXT), max_size=4))
def test_tables_keep_any_text_and_no_cell_is_a_formula(cells):
    rows = [{"path": f"{a}.png", "note": b} for a, b in cells]
    data = written(lambda file: write_table(file, ["path", "note"], rows))
    assert in_file(data, lambda path: list(read_table(path, ["path"]))) == rows
    for _, text in cells:
        assert not guard(text).startswith(tuple("=+-@\t\r")) or NUMBER.fullmatch(text)


@many
@given(damaged(STREAM))
def test_a_damaged_stream(data):
    with suppress(IrisError):
        samples = list(read_stream(io.BytesIO(data), "x")[1])
        assert samples == list(read_stream(io.BytesIO(STREAM), "x")[1])


@many
@given(damaged(ARCHIVE))
def test_a_damaged_archive(data):
    with suppress(IrisError):
        assert (Archive(io.BytesIO(data), "x", "model")["pixels"] == PIXELS).all()


@many
@given(damaged(encode_png(PIXELS)))
def test_a_damaged_image(data):
    with suppress(IrisError):
        assert decode_image(data).tolist() == PIXELS.tolist()


@many
@given(damaged(b"path,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r\na.png,50,50,10,50,50,40\n"))
def test_damaged_circles(data):
    with suppress(IrisError):
        geometry = in_file(data, lambda path: Circles(path).find("a.png")).geometry
        assert geometry is None or 0 < geometry.pupil.r < geometry.iris.r < np.inf


@many
@given(damaged(b"probe_eye,reference_eye,distance\na,a,0.1\na,b,0.4\n") | damaged(b"a/1 a/2 0.1\na/1 b/1 0.4\n"))
def test_damaged_scores(data):
    with suppress(IrisError):
        for pairs in in_file(data, lambda path: list(ScoreReader().open(path).batches)):
            assert len(pairs.distance) == len(pairs.genuine) <= 4


@given(st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_the_pngs_of_a_pipe_are_read_by_others_and_damage_is_noticed(rows, columns, is_mask):
    pixels = np.random.default_rng(rows).integers(256, size=(rows, columns), dtype=np.uint8)
    file = encode_png(pixels := pixels > 127 if is_mask else pixels, compress=False)
    assert (np.asarray(Image.open(io.BytesIO(file))) == pixels).all()
    assert (decode_image(file) == (255 * pixels if is_mask else pixels)).all()
    with pytest.raises(IrisError):
        decode_image(file[:-24] + bytes([file[-24] ^ 1]) + file[-23:])
