"""What a kind of network needs in order to be trained."""

from collections.abc import Callable
from typing import Any, ClassVar

from torch import Tensor, nn

from iristools.training.bank import Bank, Example

Forward = Callable[[Tensor], Tensor]  # the network, in mixed precision where that is faster


class Course:
    """The training of one of a model's networks."""

    parts: ClassVar[dict[str, dict[str, Any]]]  # the architecture and the arguments of each
    default_parts: ClassVar[tuple[str, ...]] = ()  # all, if none are named
    kinds: ClassVar[tuple[str, ...]] = ("eyes",)  # of input
    least_side: ClassVar[int] = 0  # of the bank's squares
    batch: int  # on a GPU
    learning_rate: float
    weight_decay = 0.0
    measure = "loss"  # what `loss` gives

    def __init__(self, part: str, network: nn.Module, device: str) -> None:
        self.part, self.network, self.device = part, network, device
        if device == "cpu":  # many small steps get further there
            self.batch //= 4

    @staticmethod
    def prepare(example: Example) -> Example:
        """Cut or scale an example, once."""
        return example

    def loss(self, forward: Forward, bank: Bank, done: float) -> Tensor:
        """The loss on a random batch, when the fraction `done` of the training has passed."""
        raise NotImplementedError

    def findings(self, forward: Forward, training: Bank, validation: Bank) -> dict[str, Any]:
        """What to store beside the trained network."""
        return {}
