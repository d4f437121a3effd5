"""Prints the seconds of one named job, through the names that every release has."""

import sys

import numpy as np
from timing import function

from iristools.encoding.code import Band
from iristools.files.models import load_model
from iristools.matching.codes import CodeComparator
from iristools.resize import resize
from iristools.superres import net
from iristools.synth.render import synthesize


def enlarge() -> float:
    small, model = resize(synthesize(0, 0, shape=(231, 231)).image, (57, 57)), load_model(None, "net")
    return function(lambda: net.enlarge(small, (231, 231), model))


def match() -> float:
    """A million pairs of 9,600 bits at 17 shifts."""
    band, everyone = Band(20, 240, 2), np.arange(2000)
    code, mask = np.random.default_rng(0).integers(1 << 64, size=(2, 2000, 2, band.words), dtype=np.uint64)
    codes = {"bands": np.ones(2000, np.uint8), "code0": code, "mask0": mask[:, 0] | mask[:, 1]}
    comparator = CodeComparator([band], codes, codes, max_rotation=12, raw=True)
    return 4 * function(lambda: comparator.compare(everyone[:125], everyone))


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
