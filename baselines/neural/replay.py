"""How a network learns as it goes."""

from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.neural.tensors import evaluating, log_probabilities, pack_tensors, unpack_tensors
from hcm.core.alphabet import END
from hcm.training.devices import repeatable, seed_torch
from hcm.training.recipe import Recipe, window_loss
from hcm.training.windows import Text


class Replay:
    """Every few symbols, one gradient step on the newest window and on others from memory.

    Steps fall at fixed places in the stream, and each is seeded by its place, so the result does
    not depend on how the stream is cut.
    """

    def __init__(
        self, module: nn.Module, recipe: Recipe, every: int, memory: int, seed: int
    ) -> None:
        self._module, self._recipe, self._every, self._seed = module, recipe, every, seed
        self._kept = max(memory, recipe.window + every)
        self._history, self._seen = np.empty(0, dtype=np.int64), 0
        self._optimizer: torch.optim.Optimizer | None = None

    def learn(self, codes: np.ndarray, surprisal: np.ndarray | None) -> None:
        done = 0
        while done < len(codes):
            pending = self._seen % self._every
            piece = codes[done : done + self._every - pending]
            if surprisal is not None:
                surprisal[done : done + len(piece)] = self._score(piece, pending)
            self._history = np.append(self._history, piece)[-self._kept :]
            self._seen, done = self._seen + len(piece), done + len(piece)
            if self._seen % self._every == 0:
                self._step()

    def _score(self, piece: np.ndarray, pending: int) -> np.ndarray:
        context = np.append(END, self._history)[-(self._recipe.window + pending) :]
        # Padded to the next step, so that the arithmetic is the same wherever the call ends.
        padding = np.full(self._every - pending - len(piece), END)
        inputs = torch.from_numpy(np.concatenate([context, piece[:-1], padding]))
        with evaluating(self._module) as device:
            rows = log_probabilities(self._module(inputs[None].to(device))[0, len(context) - 1 :])
        return rows[np.arange(len(piece)), piece] / -np.log(2)

    def _step(self) -> None:
        recipe, module = self._recipe, self._module
        rng = np.random.default_rng([self._seed, self._seen])
        windows, targets = self._windows(rng)
        device, training = next(module.parameters()).device, module.training
        self._optimizer = self._optimizer or recipe.optimizer(module)
        gpus = [device] if device.type == "cuda" else []
        with torch.random.fork_rng(gpus), repeatable(device), torch.enable_grad():
            seed_torch(int(rng.integers(2**63)), device)
            self._optimizer.zero_grad()
            (window_loss(module.train(), windows.to(device))[1] / targets).backward()
            recipe.clip_gradients(module)
            self._optimizer.step()
        module.train(training)

    def _windows(self, rng: np.random.Generator) -> tuple[torch.Tensor, float]:
        """A batch, and the number of targets that such a batch has on average."""
        width, others = self._recipe.window, self._recipe.batch_size - 1
        # Once the stream's start is forgotten, the oldest symbol is context and no target.
        codes = self._history if self._seen > self._kept else np.append(END, self._history)
        size = len(codes) - 1
        memory = Text(codes, np.array([0]), np.array([size]))
        newest = Text(codes, np.array([max(size - width, 0)]), np.array([min(size, width)]))
        windows = newest + memory.shuffled(width, max(others, 1), rng)[:others]
        return windows.batch(), newest.size + others * memory.mean_window(width)

    def state(self) -> dict[str, Any]:
        moments = []
        if self._optimizer:  # a frozen weight has none
            moments = [self._optimizer.state.get(each, {}) for each in self._module.parameters()]
        return {
            "history": self._history,
            "seen": self._seen,
            "seed": self._seed,
            "moments": [pack_tensors(each) for each in moments],
        }

    def restore(self, state: dict[str, Any], symbols: int) -> None:
        self._history = np.array(state["history"], dtype=np.int64)
        self._seen, self._seed = int(state["seen"]), int(state["seed"])
        known = self._history.ndim == 1 and ((self._history >= 0) & (self._history < symbols)).all()
        if not known or self._seed < 0 or len(self._history) != min(self._seen, self._kept):
            raise ValueError("the memory of the stream is impossible")
        if state["moments"]:
            self._optimizer = self._recipe.optimizer(self._module)
            moments = {i: unpack_tensors(each) for i, each in enumerate(state["moments"]) if each}
            _check_moments(moments, list(self._module.parameters()))
            self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})


def _check_moments(moments: dict[int, dict[str, torch.Tensor]], weights: list[Any]) -> None:
    """The fused optimiser checks no shapes."""
    for i, moment in moments.items():
        step, mean, square = moment["step"], moment["exp_avg"], moment["exp_avg_sq"]
        fits = mean.shape == square.shape == weights[i].shape and step.numel() == 1
        finite = all(each.isfinite().all() for each in (step, mean, square))
        if not (fits and finite and step >= 0 and (square >= 0).all()):
            raise ValueError("the optimiser's state is impossible")
