"""What a kind of network needs in order to be trained."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from iristools.training.examples import Example, TrainingSet

Forward = Callable[[Tensor], Tensor]  # the network, in mixed precision where that is faster


class Split(NamedTuple):
    """Examples with no subject in common, or, where nothing is learnt, the same ones twice."""

    training: TrainingSet
    validation: TrainingSet

    @property
    def held_out(self) -> bool:
        return self.training is not self.validation


class TrainingTask:
    """The training of one of a model's networks."""

    parts: ClassVar[dict[str, dict[str, Any]]] = {}  # the architecture and the arguments of each
    default_parts: ClassVar[tuple[str, ...]] = ()  # all, if none are named
    kinds: ClassVar[tuple[str, ...]] = ("eyes",)  # of input
    least_side: ClassVar[int] = 0  # of the set's squares
    batch: int  # on a GPU
    learning_rate: float
    weight_decay = 0.0
    calibration_share = 0.0  # of a time budget
    quantized = False  # whether the network gets an 8-bit twin
    measure = "loss"  # what `loss` gives

    def __init__(self, part: str, network: nn.Module, device: str) -> None:
        self.part, self.network, self.device = part, network, device
        self.changed = True  # whether the network has learnt from the training subjects in this run
        if device == "cpu":  # many small steps get further there
            self.batch //= 4

    @staticmethod
    def prepare(example: Example) -> Example:
        """Cut or scale an example, once."""
        return example

    def start(self) -> None:
        """Set the first weights of a network that no model gives, if random ones will not do."""

    def loss(self, forward: Forward, examples: TrainingSet, done: float) -> Tensor:
        """The loss on a random batch, when the fraction `done` of the training has passed."""
        raise NotImplementedError

    def calibration(self, forward: Forward, data: Split, earlier: dict[str, Any], seconds: float) -> dict[str, Any]:
        """What to store beside the trained network, found in about so many seconds. `earlier` is what was there."""
        return {}
