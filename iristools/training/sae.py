"""Training the stacked auto-encoder: layer by layer first, then as a whole."""

from typing import Any, ClassVar

from torch import Tensor

from iristools.superres.sae import CENTRE, PATCH
from iristools.training import srcnn
from iristools.training.examples import TrainingSet
from iristools.training.networks.autoencoder import AutoEncoder
from iristools.training.task import Forward

WIDTHS = (1000, 2000, 2600, 2000)
PRETRAINING = 0.25  # of the budget


class AutoEncoderTask(srcnn.SrcnnTask):
    parts: ClassVar[dict[str, dict[str, Any]]] = {
        f"x{factor}": {"architecture": "AutoEncoder", "arguments": {"widths": WIDTHS}} for factor in (2, 4, 8, 16)
    }
    default_parts = ("x2",)
    batch = 2048
    learning_rate = 3e-4

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        blurred, sharp = srcnn.patches(examples, self.batch, PATCH, int(self.part[1:]))
        if done < PRETRAINING:
            assert isinstance(self.network, AutoEncoder)
            return self.network.pretraining_error(blurred, int(done / PRETRAINING * len(WIDTHS))).log()
        margin = (PATCH - CENTRE) // 2
        return srcnn.negative_psnr(forward(blurred), sharp[..., margin:-margin, margin:-margin], pooled=True)
