"""How a network learns as it goes."""

from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.tensors import evaluating, log_probabilities, pack_tensors, unpack_tensors
from hcm.core.alphabet import END
from hcm.training.recipe import Recipe, window_loss
from hcm.training.run import seed_torch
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
        text = Text.of(np.append(self._history, END))
        starts = text.random_starts(recipe.batch_size, recipe.window, rng)
        starts[0] = max(text.size - recipe.window, 0)
        device, training = next(module.parameters()).device, module.training
        self._optimizer = self._optimizer or recipe.optimizer(module)
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            seed_torch(int(rng.integers(2**63)), device)
            self._optimizer.zero_grad()
            window_loss(module.train(), text.windows(starts, recipe.window).to(device)).backward()
            recipe.clip_gradients(module)
            self._optimizer.step()
        module.train(training)

    def state(self) -> dict[str, Any]:
        moments = self._optimizer.state_dict()["state"].values() if self._optimizer else []
        return {
            "history": self._history,
            "seen": self._seen,
            "seed": self._seed,
            "moments": [pack_tensors(each) for each in moments],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._history = np.array(state["history"], dtype=np.int64)
        self._seen, self._seed = int(state["seen"]), int(state["seed"])
        if state["moments"]:
            self._optimizer = self._recipe.optimizer(self._module)
            moments = dict(enumerate(map(unpack_tensors, state["moments"])))
            self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
