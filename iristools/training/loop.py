"""The training loop: a budget, a seed, validation, and checkpoints that resume."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from iristools.errors import IrisError
from iristools.training.bank import Bank
from iristools.training.course import Course

VALIDATION_BATCHES = 12
WARM_UP = 0.03  # of the budget


@dataclass(frozen=True)
class Budget:
    """A number of steps, which is reproducible, or else a time."""

    steps: int | None
    seconds: float

    def done(self, steps: int, seconds: float) -> float:
        spent, whole = (seconds, self.seconds) if self.steps is None else (steps, self.steps)
        return min(spent / whole, 1) if whole else 1


class Trainer:
    """AdamW with a cosine schedule. Each step is seeded by its number, so a resumed run goes the same way."""

    def __init__(self, course: Course, budget: Budget, seed: int, *, pace: float = 1) -> None:
        self.course, self.budget, self.seed = course, budget, seed
        self.on_gpu = course.device == "cuda"
        self.peak = pace * course.learning_rate
        self.network = course.network.to(course.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), betas=(0.9, 0.99), weight_decay=course.weight_decay, fused=self.on_gpu
        )
        self.scaler = torch.GradScaler(course.device, init_scale=256, enabled=self.on_gpu)
        self.steps, self.seconds = 0, 0.0
        torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True

    def forward(self, batch: Tensor) -> Tensor:
        with torch.autocast(self.course.device, torch.float16, enabled=self.on_gpu):
            return self.network(batch.contiguous(memory_format=torch.channels_last)).float()

    def train(self, bank: Bank) -> Iterator[float]:
        """Take steps until the budget is spent, and give the fraction done after each."""
        while (done := self.budget.done(self.steps, self.seconds)) < 1:
            start = time.monotonic()
            torch.manual_seed(self.seed << 32 | self.steps + 1)
            warmth = min(done / WARM_UP + 0.02, (self.steps + 1) / 20, 1)
            self.optimizer.param_groups[0]["lr"] = self.peak * warmth * (1 + math.cos(math.pi * done)) / 2
            self.network.train()
            self.optimizer.zero_grad()
            self.scaler.scale(self.course.loss(self.forward, bank, done)).backward()
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
            self.scaler.step(self.optimizer)
            self.scaler.update()
            self.steps, self.seconds = self.steps + 1, self.seconds + time.monotonic() - start
            yield self.budget.done(self.steps, self.seconds)

    @torch.no_grad()
    def validate(self, bank: Bank) -> float:
        """The mean loss on batches that are the same every time."""
        self.network.eval()
        torch.manual_seed(0)
        loss = float(torch.stack([self.course.loss(self.forward, bank, 1) for _ in range(VALIDATION_BATCHES)]).mean())
        if not math.isfinite(loss):
            raise IrisError("the training diverged; try another --seed")
        return loss

    def state(self) -> dict[str, np.ndarray]:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
        return arrays | {"spent": np.array([self.steps, self.seconds])}

    def resume(self, state: dict[str, np.ndarray]) -> None:
        weights, optimizer = {}, self.optimizer.state_dict()
        for key, array in state.items():
            match key.split("/"):
                case "network", name:
                    weights[name] = torch.tensor(array)
                case "optimizer", index, name:
                    optimizer["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        self.network.load_state_dict(weights)
        self.optimizer.load_state_dict(optimizer)
        self.steps, self.seconds = int(state["spent"][0]), float(state["spent"][1])
