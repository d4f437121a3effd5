"""The training loop: a budget, a seed, validation, and checkpoints that resume."""

import copy
import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from iristools.errors import IrisError
from iristools.training.examples import TrainingSet
from iristools.training.task import Split, TrainingTask

VALIDATION_BATCHES = 12
VALIDATIONS = 5  # during a run, besides the one before it
VALIDATION_SHARE = 0.03  # of a time budget, for each
WARM_UP = 0.03  # of the budget
FINE_TUNING = 0.3  # of the learning rate, for a network that is already trained


@dataclass(frozen=True)
class Budget:
    """A number of steps, which is reproducible, or else a time."""

    steps: int | None
    seconds: float

    def done(self, steps: int, seconds: float) -> float:
        spent, whole = (seconds, self.seconds) if self.steps is None else (steps, self.steps)
        return min(spent / whole, 1) if whole > 0 else 1


@dataclass
class Progress:
    """How far a run has come, and the best that validation has seen."""

    steps: int = 0
    seconds: float = 0
    validations: int = 0
    batches: int = 0  # in a validation: as many as the first had time for
    first_loss: float = math.inf
    best_loss: float = math.inf
    best_steps: int = 0


def mixed_precision(device: str) -> torch.autocast:
    """Half precision where the hardware has it, which doubles the speed."""
    if device == "cuda":
        return torch.autocast(device, torch.float16)
    return torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16())


@cache
def _has_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())


class Trainer:
    """AdamW with a cosine schedule. Each step is seeded by its number, so a resumed run goes the same way."""

    def __init__(self, task: TrainingTask, budget: Budget, seed: int, *, fine_tuning: bool = False) -> None:
        self.task, self.budget, self.seed = task, budget, seed
        on_gpu = task.device == "cuda"
        self.peak = task.learning_rate * (FINE_TUNING if fine_tuning else 1)
        self.network = task.network.to(task.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), betas=(0.9, 0.99), weight_decay=task.weight_decay, fused=on_gpu
        )
        self.scaler = torch.GradScaler(task.device, init_scale=256, enabled=on_gpu)
        self.progress, self.best = Progress(), dict[str, Tensor]()
        torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True

    def forward(self, batch: Tensor) -> Tensor:
        with mixed_precision(self.task.device):
            return self.network(batch.contiguous(memory_format=torch.channels_last)).float()

    def train(self, data: Split) -> Iterator[float | None]:
        """Spend the budget, and leave the network in its best state.

        Yields after each step: the validation loss if it was measured then, or else None.
        """
        progress, start = self.progress, time.monotonic() - self.progress.seconds
        while True:
            done, loss = self.budget.done(progress.steps, progress.seconds), None
            if done >= progress.validations / VALIDATIONS:
                loss = self._validate(data.validation)
                progress.validations = int(done * VALIDATIONS) + 1
            if done < 1:
                self._step(data.training, done)
            progress.seconds = time.monotonic() - start
            yield loss
            if done == 1:
                self.network.load_state_dict(self.best)
                self.network.eval()
                return

    def _step(self, examples: TrainingSet, done: float) -> None:
        self.progress.steps += 1
        torch.manual_seed(self.seed << 32 | self.progress.steps)
        warmth = min(done / WARM_UP + 0.02, self.progress.steps / 20, 1)
        self.optimizer.param_groups[0]["lr"] = self.peak * warmth * (1 + math.cos(math.pi * done)) / 2
        self.network.train()
        self.optimizer.zero_grad()
        self.scaler.scale(self.task.loss(self.forward, examples, done)).backward()
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        self.scaler.step(self.optimizer)
        self.scaler.update()

    @torch.no_grad()
    def _validate(self, examples: TrainingSet) -> float:
        """The mean loss on batches that are the same every time. The network is kept if that is its best."""
        progress, losses = self.progress, list[float]()
        self.network.eval()
        torch.manual_seed(0)
        timed = self.budget.steps is None and not progress.batches
        deadline = time.monotonic() + VALIDATION_SHARE * self.budget.seconds if timed else math.inf
        while not losses or (len(losses) < (progress.batches or VALIDATION_BATCHES) and time.monotonic() < deadline):
            losses.append(float(self.task.loss(self.forward, examples, 1)))
        if not math.isfinite(loss := sum(losses) / len(losses)):
            raise IrisError("the training diverged; try another --seed")
        if not progress.batches:
            progress.batches, progress.first_loss = len(losses), loss
        if loss < progress.best_loss:
            progress.best_loss, progress.best_steps = loss, progress.steps
            self.best = copy.deepcopy(self.network.state_dict())
        return loss

    def state(self) -> dict[str, np.ndarray]:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in self.best.items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
        return arrays | {"progress": np.array(json.dumps(vars(self.progress)))}

    def resume(self, state: dict[str, np.ndarray]) -> None:
        weights, optimizer = {}, self.optimizer.state_dict()
        for key, array in state.items():
            match key.split("/"):
                case "network", name:
                    weights[name] = torch.tensor(array)
                case "best", name:
                    self.best[name] = torch.tensor(array)
                case "optimizer", index, name:
                    optimizer["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        self.network.load_state_dict(weights)
        self.optimizer.load_state_dict(optimizer)
        self.progress = Progress(**json.loads(str(state["progress"])))
