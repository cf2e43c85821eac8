"""What the networks share: options, scoring, batched sampling and storage."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import fields
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from baselines.replay import Replay
from baselines.tensors import evaluating, log_probabilities, pack_tensors, unpack_tensors
from hcm.core.alphabet import END, Alphabet, Corpus, in_order
from hcm.core.errors import InputError, check_float, check_int
from hcm.core.streaming import StreamingModel
from hcm.training.data import SequenceDataModule
from hcm.training.recipe import Recipe
from hcm.training.run import resolve_device, train

MAX_NETWORK_ALPHABET = 100_000
_CHAIN = 500  # the least that a chain samples, so that seams between chains are rare
_LOGITS = 10_000_000  # the most that are held at once


class Network(StreamingModel):
    """A model of the next symbol, trained by gradient descent.

    Args:
        layers: How many are stacked.
        units: The width of the embedding and of each layer.
        dropout: Between layers, while training.
        learning_rate: AdamW's.
        weight_decay: AdamW's. Beyond 3,000 training symbols it falls with their square root.
        clip: The largest norm of the gradient, or None.
        window: The length of the training windows.
        batch_size: Windows per step.
        validation: The share at the end of the training data that decides when to stop.
            It is widened to 60 symbols or twice the share, and narrowed to 10,000 symbols.
        patience: Stop after this many validations without progress.
        max_steps: Stop here at the latest.
        epochs: If given, train on every window in order this many times, without validation.
        update_every: `partial_fit` and `observe` take a gradient step after this many symbols.
        memory: Such a step replays windows from this many of the latest symbols.
        device: "auto", "cpu", "gpu" or a torch device's name.
        seed: For the weights, the batches and dropout.
    """

    _alphabet_can_grow = False

    def __init__(
        self,
        *,
        layers: int = 3,
        units: int = 40,
        dropout: float = 0.0,
        learning_rate: float = 0.01,
        weight_decay: float = 0.5,
        clip: float | None = 1.0,
        window: int = 32,
        batch_size: int = 16,
        validation: float = 0.15,
        patience: int = 3,
        max_steps: int = 10_000,
        epochs: int | None = None,
        update_every: int = 4,
        memory: int = 1000,
        device: str = "auto",
        seed: int | None = 0,
    ) -> None:
        self.layers = check_int("layers", layers, 1, 100)
        self.units = check_int("units", units, 1, 8192)
        self.dropout = check_float("dropout", dropout, 0, 1, ends="[)")
        self.learning_rate, self.weight_decay, self.clip = learning_rate, weight_decay, clip
        self.window, self.batch_size, self.validation = window, batch_size, validation
        self.patience, self.max_steps, self.epochs = patience, max_steps, epochs
        self.update_every = check_int("update_every", update_every, 1)
        self.memory = check_int("memory", memory, 1)
        self.device, self.seed = str(device), seed
        self._recipe()  # checks the rest
        resolve_device(self.device)

    @abstractmethod
    def _new_module(self, symbols: int) -> nn.Module:
        """A module whose `step(inputs, state)` returns the logits and the state to go on from."""

    @property
    def module(self) -> nn.Module:
        """The plain network: (batch, time) indices into `alphabet` to logits of the next symbol.

        The index -1 stands before the first symbol of a sequence.
        """
        self._fitted()
        return self._module

    @property
    def n_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.module.parameters())

    def build(self, alphabet: Any) -> Self:
        """Set up an untrained network for these symbols, and return the model."""
        symbols = Alphabet(in_order(alphabet))
        if not len(symbols):
            raise InputError("the alphabet is empty")
        self._start(symbols)
        return self

    def _recipe(self) -> Recipe:
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})

    def _begin(self) -> None:
        self._start(self._fitted())

    def _start(self, alphabet: Alphabet) -> None:
        if len(alphabet) > MAX_NETWORK_ALPHABET:
            raise InputError(
                f"{len(alphabet):,} different symbols are more than a network's limit of "
                f"{MAX_NETWORK_ALPHABET:,}"
            )
        seed = int(np.random.default_rng(self._recipe().seed).integers(2**63))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self._module = self._new_module(len(alphabet)).to(resolve_device(self.device)).eval()
        self._alphabet, self._seen_while_open = alphabet, None
        self._replay = Replay(self._module, self._recipe(), self.update_every, self.memory, seed)

    def _prepare(self, data: Any, alphabet: Any) -> np.ndarray:
        corpus = Corpus.of(data, alphabet)
        self._start(corpus.alphabet)
        return corpus.text

    def _fit(self, corpus: Corpus) -> None:
        train(self, SequenceDataModule(corpus), device=self.device)

    def _learn(self, codes: np.ndarray, size: int, surprisal: np.ndarray | None) -> None:
        self._replay.learn(codes, surprisal)

    def _log_rows(self, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Log probabilities, a block of steps at a time, with the state carried over."""
        block, state = max(min(256, _LOGITS // len(self._fitted())), 1), None
        with evaluating(self._module) as device:
            inputs = torch.from_numpy(np.append(END, codes[:-1])).to(device)[None]
            for start in range(0, len(codes), block):
                steps = slice(start, start + block)
                logits, state = self._module.step(inputs[:, steps], state)  # type: ignore[operator]
                yield steps, log_probabilities(logits[0])

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        return np.concatenate([np.exp(rows) for _, rows in self._log_rows(codes)])

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        nats = [rows[np.arange(len(rows)), codes[steps]] for steps, rows in self._log_rows(codes)]
        return np.concatenate(nats) / -np.log(2)

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        chains = max(min(n // _CHAIN, 1000, _LOGITS // len(self._fitted())), 1)
        last = len(self._fitted()) - 1
        with evaluating(self._module) as device:
            draws = torch.from_numpy(rng.random((-(-n // chains), chains, 1), np.float32))
            drawn, state = [torch.full((chains, 1), END, device=device)], None
            for draw in draws.to(device):
                logits, state = self._module.step(drawn[-1], state)  # type: ignore[operator]
                below = logits[:, 0].softmax(-1).cumsum(-1) <= draw
                drawn.append(below.sum(-1, keepdim=True).clamp(max=last))
        return torch.cat(drawn[1:], dim=1).flatten()[:n].cpu().numpy()

    def _state(self) -> dict[str, Any]:
        return {"weights": pack_tensors(self._module.state_dict()), "replay": self._replay.state()}

    def _settings(self) -> dict[str, Any]:
        """The device is left out, so that the file opens on any machine."""
        return {name: value for name, value in super()._settings().items() if name != "device"}

    def _restore(self, state: dict[str, Any]) -> None:
        self._begin()
        try:
            self._module.load_state_dict(unpack_tensors(state["weights"]))
        except RuntimeError as error:
            raise ValueError("the weights do not fit the settings") from error
        self._replay.restore(state["replay"])
