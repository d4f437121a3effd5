"""Running a network on a GPU for many threads, each of which asks for one sample at a time."""

from concurrent.futures import Future
from threading import Lock

import numpy as np
import torch
from torch import nn


class Batcher:
    """Whichever thread gets the device runs everything of its own shape that has queued up meanwhile."""

    def __init__(self, network: nn.Module, device: str) -> None:
        torch.backends.cudnn.allow_tf32 = False  # so that the results stay those of the CPU
        self.network, self.device = network.to(device), device
        self._waiting: dict[tuple[int, ...], list[tuple[np.ndarray, Future[np.ndarray]]]] = {}
        self._queueing, self._running = Lock(), Lock()

    def __call__(self, sample: np.ndarray) -> np.ndarray:
        answer: Future[np.ndarray] = Future()
        with self._queueing:
            self._waiting.setdefault(sample.shape, []).append((sample, answer))
        with self._running:
            if not answer.done():
                with self._queueing:
                    samples, answers = zip(*self._waiting.pop(sample.shape), strict=True)
                self._run(np.concatenate(samples), answers)
        return answer.result()

    def _run(self, batch: np.ndarray, answers: tuple[Future[np.ndarray], ...]) -> None:
        try:
            with torch.inference_mode():
                outputs = self.network(torch.from_numpy(batch).to(self.device)).cpu().numpy()
        except Exception as error:  # every waiting thread must hear of it
            for answer in answers:
                answer.set_exception(error)
        else:
            for answer, output in zip(answers, outputs[:, None], strict=True):
                answer.set_result(output)
