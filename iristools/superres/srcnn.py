"""SRCNN (Dong et al. 2016) as Ribeiro et al. (2017) use it."""

from functools import partial

import numpy as np

from iristools.geometry import Shape
from iristools.model import Model
from iristools.superres.ladder import by_factor, enlarge_in_stages
from iristools.superres.tiling import tiled

MARGIN = 6  # pixels that the three unpadded layers take from each side


def enlarge(image: np.ndarray, shape: Shape, model: Model, *_: object) -> np.ndarray:
    def network(part: str, planes: np.ndarray) -> np.ndarray:
        return model.run(part, np.pad(planes[0], MARGIN, "symmetric")[None])

    return enlarge_in_stages(
        image, shape, by_factor(model).values(), lambda x, part: tiled(partial(network, part), x[None], MARGIN)
    )
