"""What the networks share: options, scoring, batched sampling and storage."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from baselines.neural.adaptive import BLOCK, USUAL_GATE, USUAL_SHARE, AdaptingNetwork, WithStates
from baselines.neural.replay import Replay
from baselines.neural.tensors import evaluating, load_weights, log_probabilities, pack_tensors
from baselines.neural.trained import Trained
from hcm.core.alphabet import END, Alphabet, Corpus, Symbol, in_order
from hcm.core.errors import InputError, check_float, check_int
from hcm.core.locking import locked
from hcm.core.model import Cursor
from hcm.core.streaming import StreamingModel
from hcm.core.tracks import GatedReader, last_part
from hcm.training.data import SequenceDataModule, held_out
from hcm.training.recipe import with_options
from hcm.training.run import train
from hcm.training.windows import Text

MAX_NETWORK_ALPHABET = 100_000
_CHAIN = 500  # the least that a chain samples, so that seams between chains are rare
_TUNING_SYMBOLS = 3000  # the most validation symbols on which adaptation is tuned
_LOGITS = 10_000_000  # the most that are held at once
_BLOCK = 256  # the steps that are scored in one call
_SCORED = 8192  # the most symbols in one call, over all its sequences


class _Stepping:
    """A network's `Cursor`."""

    def __init__(self, module: Any) -> None:
        self._module, self._state = module, None
        self.take(END)

    def row(self) -> np.ndarray:
        return self._row

    def take(self, code: int) -> None:
        with evaluating(self._module) as device:
            inputs = torch.tensor([[int(code)]], device=device)
            logits, self._state = self._module.step(inputs, self._state)
        self._row = np.exp(log_probabilities(logits[0, 0]))


@with_options
class Network(Trained, StreamingModel):
    """A model of the next symbol, trained by gradient descent. See also `TrainingOptions`.

    Args:
        update_every: `partial_fit` and `observe` take a gradient step after this many symbols.
        memory: Such a step replays windows from this many of the latest symbols.
    """

    update_every: int = 4
    memory: int = 1000

    adaptation = "cache of hidden states, and gradient steps"
    _alphabet_can_grow = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.update_every = check_int("update_every", self.update_every, 1)
        self.memory = check_int("memory", self.memory, 1)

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

    @locked
    def build(self, alphabet: Any) -> Self:
        """Set up an untrained network for these symbols, and return the model."""
        symbols = Alphabet(in_order(alphabet))
        if not len(symbols):
            raise InputError("the alphabet is empty")
        self._start(symbols, self.chosen)
        return self

    @locked
    def adaptive_reader(self, train: Any) -> GatedReader:
        """The network in the adaptive track, tuned on the part of `train` that it validated on."""
        share, gate, alphabet = USUAL_SHARE, USUAL_GATE, self._fitted()
        if train is not None:
            twin, _, held = self.before_refit(train)
            if codes := [alphabet.encode(seq) for seq in last_part(held, _TUNING_SYMBOLS)]:
                share, gate = twin._adapting().tune(codes)
        network = self._copy(self._module.state_dict())._adapting()
        return GatedReader(self, gate, lambda seq: network.predictions(share, alphabet.encode(seq)))

    @locked
    def before_refit(self, train: Any) -> tuple[Self, list[list[Symbol]], list[list[Symbol]]]:
        """A copy from before the refit, the part of `train` that it learned from, and the rest.

        A saved model does not keep those weights, so its copy has the final ones.
        """
        text, decode = Text.of(self._codes(train, None)), self._fitted().decode
        learned, held = (
            list(map(decode, part.targets()))
            for part in text.split(held_out(text.size, self._recipe()))
        )
        return self._copy(self._before_refit or self._module.state_dict()), learned, held

    def _copy(self, weights: Mapping[str, Any]) -> Self:
        twin = type(self)(**self.get_params())
        with torch.inference_mode(False):
            twin._start(self._fitted(), self.chosen)
            twin._module.load_state_dict(weights)
        return twin

    def _adapting(self) -> AdaptingNetwork:
        symbols, rate = len(self._fitted()), self._recipe().learning_rate
        return AdaptingNetwork(
            self._module, WithStates(self._module, symbols), symbols, rate, BLOCK
        )

    def _tunable(self) -> dict[str, Any]:
        return {"learning_rate": self.learning_rate, "weight_decay": self.weight_decay}

    def _network(self) -> nn.Module | None:
        return None if self._alphabet is None else self._module

    def _begin(self) -> None:
        self._start(self._fitted(), self.chosen)

    def _start(self, alphabet: Alphabet, chosen: Mapping[str, Any]) -> None:
        if len(alphabet) > MAX_NETWORK_ALPHABET:
            raise InputError(
                f"{len(alphabet):,} different symbols are more than a network's limit of "
                f"{MAX_NETWORK_ALPHABET:,}"
            )
        tuned = type(self)(**self.get_params() | dict(chosen)) if chosen else self
        self._module, seed = self._seeded(lambda: tuned._new_module(len(alphabet)))
        self._alphabet, self._seen_while_open, self.chosen = alphabet, None, dict(chosen)
        self._before_refit = None
        self._replay = Replay(self._module, self._recipe(), self.update_every, self.memory, seed)

    def _prepare(self, data: Any, alphabet: Any, chosen: Mapping[str, Any]) -> np.ndarray:
        corpus = Corpus.of(data, alphabet)
        self._start(corpus.alphabet, chosen)
        return corpus.text

    def _codes(self, data: Any, alphabet: Any) -> np.ndarray:
        corpus = Corpus.of(data, alphabet)
        renumbered = self._fitted().lookup(list(corpus.alphabet.symbols))
        if renumbered.min() == END:
            raise InputError(
                f"a fitted {type(self).__name__} cannot add the symbol "
                f"{corpus.alphabet.symbols[renumbered.argmin()]!r}: declare it with alphabet= in "
                "the first fit, or start from a new model"
            )
        return np.where(corpus.text == END, END, renumbered[corpus.text])

    def _fit(self, corpus: Corpus) -> None:
        train(self, SequenceDataModule(corpus), device=self.device)

    def _learn(self, codes: np.ndarray, size: int, surprisal: np.ndarray | None) -> None:
        self._replay.learn(codes, surprisal)

    def _log_rows(self, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Log probabilities of (batch, time) codes, a block of steps at a time."""
        block, state = max(min(_BLOCK, _LOGITS // len(self._fitted())), 1), None
        with evaluating(self._module) as device:
            inputs = torch.from_numpy(np.insert(codes[:, :-1], 0, END, axis=1)).to(device).long()
            for start in range(0, codes.shape[1], block):
                steps = slice(start, start + block)
                logits, state = self._module.step(inputs[:, steps], state)  # type: ignore[operator]
                yield steps, log_probabilities(logits)

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        return np.concatenate([np.exp(rows[0]) for _, rows in self._log_rows(codes[None])])

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return self._score_batch([codes])[0]

    def _surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        """In batches of sequences that are at least half as long as the longest among them."""
        waiting = sorted(range(len(sequences)), key=lambda i: len(sequences[i]))
        room, bits = min(_SCORED, _LOGITS // len(self._fitted())), list(sequences)
        while waiting:
            batch = [waiting.pop()]
            longest = len(sequences[batch[0]])
            rows = room // min(longest, _BLOCK)
            while waiting and len(batch) < rows and 2 * len(sequences[waiting[-1]]) >= longest:
                batch.append(waiting.pop())
            scored = self._score_batch([sequences[i] for i in batch])
            for i, row in zip(batch, scored, strict=True):
                bits[i] = row
        return bits

    def _score_batch(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        codes = np.zeros((len(sequences), max(map(len, sequences))), dtype=np.int32)
        for row, sequence in zip(codes, sequences, strict=True):
            row[: len(sequence)] = sequence
        bits = np.empty(codes.shape)
        for steps, rows in self._log_rows(codes):
            bits[:, steps] = np.take_along_axis(rows, codes[:, steps, None], 2)[..., 0] / -np.log(2)
        return [row[: len(sequence)] for row, sequence in zip(bits, sequences, strict=True)]

    def _cursor(self) -> Cursor:
        return _Stepping(self._module)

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
        return {
            "weights": pack_tensors(self.module.state_dict()),
            "replay": self._replay.state(),
            "chosen": self.chosen,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        chosen = state.get("chosen", {})
        if not set(chosen) <= {*self._tunable(), "batch_size"}:
            raise ValueError("it names settings that tuning does not choose")
        self._start(self._fitted(), chosen)
        load_weights(self.module, state["weights"])
        self._replay.restore(state["replay"], len(self._fitted()))


@with_options
class LayeredNetwork(Network):
    """A network of our own, whose size is an option.

    Args:
        layers: How many are stacked.
        units: The width of the embedding and of each layer.
        dropout: While training: between layers, or before and after a single recurrent one.
    """

    layers: int = 3
    units: int = 40
    dropout: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.layers = check_int("layers", self.layers, 1, 100)
        self.units = check_int("units", self.units, 1, 8192)
        self.dropout = check_float("dropout", self.dropout, 0, 1, ends="[)")

    def _tunable(self) -> dict[str, Any]:
        names = ("units", "dropout", "learning_rate", "weight_decay", "window")
        return {name: getattr(self, name) for name in names}
