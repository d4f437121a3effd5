"""Times the named peers' functions, and prints JSON. It runs in the peers' environment, without iristools."""

import json
import sys

import numpy as np
from timing import function

FIRST, SECOND = np.random.default_rng(0).integers(256, size=(2, 231, 231), dtype=np.uint8)


def skimage() -> dict[str, float]:
    from skimage.metrics import structural_similarity

    wang = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
    return {"scikit-image, SSIM alone": function(lambda: structural_similarity(FIRST, SECOND, **wang))}


def piq() -> dict[str, float]:
    import torch
    from piq import vif_p

    torch.set_num_threads(1)
    images = [torch.tensor(image)[None, None] / 255 for image in (FIRST, SECOND)]
    return {"piq, VIF alone": function(lambda: vif_p(*images))}


def sewar() -> dict[str, float]:
    from sewar import vifp

    return {"sewar, VIF alone": function(lambda: vifp(FIRST, SECOND))}


def open_iris() -> dict[str, float]:
    """From given circles, since its segmenter is a download."""
    import iris

    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    pupil, limbus, eyeball = (115 + radius * np.c_[np.cos(angles), np.sin(angles)] for radius in (40, 106, 114))
    polygons = iris.GeometryPolygons(pupil_array=pupil, iris_array=limbus, eyeball_array=eyeball)
    given = iris.IRImage(img_data=FIRST, eye_side="left"), iris.NoiseMask(mask=FIRST < 0), polygons
    unwrap, filters, encode = iris.LinearNormalization(), iris.ConvFilterBank(), iris.IrisEncoder()
    seconds = function(lambda: encode(filters(unwrap(*given, iris.EyeOrientation(angle=0)))), 2)
    return {"open-iris, without segmentation": seconds}


if __name__ == "__main__":
    print(json.dumps({name: time for peer in sys.argv[1:] for name, time in globals()[peer]().items()}))
